#include "dedicated/symbols/loop_counter.h"

#define MOST_VISITS 128

struct visit {
	struct instruction instruction;
	int previous; /* or -1 */
};

/* Wherever the loop is entered, the same one is to be found. A constant step is the surer sign. */
static bool is_better(const struct instruction *step, struct loop_counter counter)
{
	bool is_constant = step->left.index == NO_REGISTER;

	if (counter.instruction && is_constant != (counter.step.index == NO_REGISTER))
		return is_constant;
	return step->address > counter.instruction;
}

static struct loop_counter counter_on_way(const struct visit *visits, int last)
{
	struct loop_counter counter = {0};
	uint64_t written = 0;
	uint64_t rewritten = 0;

	for (int i = last; i >= 0; i = visits[i].previous) {
		rewritten |= written & visits[i].instruction.writes;
		written |= visits[i].instruction.writes;
	}
	for (int i = last; i >= 0; i = visits[i].previous) {
		const struct instruction *step = &visits[i].instruction;

		if (step->operation == OPERATION_SET && step->result != NO_REGISTER &&
		    !(rewritten & REGISTER_BIT(step->result)) && step->left.base == step->result &&
		    (step->left.offset != 0 || step->left.index != NO_REGISTER) &&
		    !(written & REGISTER_BIT(step->left.index)) && is_better(step, counter)) {
			counter = (struct loop_counter){step->address, step->result, step->left};
			counter.step.base = NO_REGISTER;
		}
	}
	return counter;
}

static void visit(const struct code_bytes *code, uint64_t address, int previous,
		  struct visit *visits, int *count)
{
	for (int i = 0; i < *count; i++) {
		if (visits[i].instruction.address == address)
			return;
	}
	if (*count < MOST_VISITS && instruction_at(code, address, &visits[*count].instruction))
		visits[(*count)++].previous = previous;
}

struct loop_counter loop_counter_at(const struct code_bytes *code, uint64_t pc)
{
	struct visit visits[MOST_VISITS];
	int count = 0;

	visit(code, pc, -1, visits, &count);
	for (int i = 0; i < count; i++) {
		const struct instruction *instruction = &visits[i].instruction;
		bool goes_on = instruction->flow < FLOW_JUMP;
		bool jumps = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;

		if ((goes_on && instruction->next == pc) || (jumps && instruction->target == pc))
			return counter_on_way(visits, i);
		if (goes_on)
			visit(code, instruction->next, i, visits, &count);
		if (jumps)
			visit(code, instruction->target, i, visits, &count);
	}
	return (struct loop_counter){0};
}
