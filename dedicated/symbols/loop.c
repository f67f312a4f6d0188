#include "dedicated/symbols/loop.h"

struct visit {
	struct instruction instruction;
	int previous; /* or -1 */
};

static void visit(const struct code_bytes *code, uint64_t address, int previous,
		  struct visit *visits, int *count)
{
	for (int i = 0; i < *count; i++) {
		if (visits[i].instruction.address == address)
			return;
	}
	if (*count < LOOP_SEARCH_INSTRUCTIONS &&
	    instruction_at(code, address, &visits[*count].instruction))
		visits[(*count)++].previous = previous;
}

/* Returns the visit that leads back to `pc` soonest; else the first exit, if asked; else -1. */
static int search(const struct code_bytes *code, uint64_t pc, bool may_exit, struct visit *visits)
{
	int count = 0;
	int exit = -1;

	visit(code, pc, -1, visits, &count);
	for (int i = 0; i < count; i++) {
		const struct instruction *instruction = &visits[i].instruction;
		bool goes_on = instruction->flow < FLOW_JUMP;
		bool jumps = instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;

		if ((goes_on && instruction->next == pc) || (jumps && instruction->target == pc))
			return i;
		if (may_exit && exit < 0 && instruction->flow == FLOW_LEAVE)
			exit = i;
		if (goes_on)
			visit(code, instruction->next, i, visits, &count);
		if (jumps)
			visit(code, instruction->target, i, visits, &count);
	}
	return exit;
}

static void trace(const struct code_bytes *code, uint64_t pc, bool may_exit, struct loop *loop)
{
	struct visit visits[LOOP_SEARCH_INSTRUCTIONS];

	loop->count = 0;
	loop->written = loop->rewritten = 0;
	for (int i = search(code, pc, may_exit, visits); i >= 0; i = visits[i].previous) {
		loop->instructions[loop->count++] = visits[i].instruction;
		loop->rewritten |= loop->written & visits[i].instruction.writes;
		loop->written |= visits[i].instruction.writes;
	}
}

void loop_through(const struct code_bytes *code, uint64_t pc, struct loop *loop)
{
	trace(code, pc, false, loop);
}

void loop_or_exit_from(const struct code_bytes *code, uint64_t pc, struct loop *way)
{
	trace(code, pc, true, way);
}
