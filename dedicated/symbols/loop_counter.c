#include "dedicated/symbols/loop_counter.h"

#include "dedicated/symbols/loop.h"

static bool takes_even_steps(const struct instruction *step, const struct loop *loop)
{
	return step->operation == OPERATION_SET && step->result != NO_REGISTER &&
	       !(loop->rewritten & REGISTER_BIT(step->result)) && step->left.base == step->result &&
	       (step->left.offset != 0 || step->left.index != NO_REGISTER) &&
	       !(loop->written & REGISTER_BIT(step->left.index));
}

/* Wherever the loop is entered, the same one is to be found. A constant step is the surer sign. */
static bool is_better(const struct instruction *step, struct loop_counter counter)
{
	bool is_constant = step->left.index == NO_REGISTER;

	if (counter.instruction && is_constant != (counter.step.index == NO_REGISTER))
		return is_constant;
	return step->address > counter.instruction;
}

struct loop_counter loop_counter_at(const struct code_bytes *code, uint64_t pc)
{
	struct loop_counter counter = {0};
	struct loop loop;

	loop_through(code, pc, &loop);
	for (const struct instruction *step = loop.instructions;
	     step < loop.instructions + loop.count; step++) {
		if (takes_even_steps(step, &loop) && is_better(step, counter)) {
			counter = (struct loop_counter){step->address, step->result, step->left};
			counter.step.base = NO_REGISTER;
		}
	}
	return counter;
}
