/* The instructions that every round of a loop runs, as far as the shortest way round tells. */
#ifndef QPROF_SYMBOLS_LOOP_H
#define QPROF_SYMBOLS_LOOP_H

#include "dedicated/symbols/instruction.h"

#define LOOP_SEARCH_INSTRUCTIONS 128

struct loop {
	struct instruction instructions[LOOP_SEARCH_INSTRUCTIONS]; /* the last first */
	int count;                                                 /* 0 if there is no loop */
	uint64_t written, rewritten; /* registers, at least once and twice a round */
};

void loop_through(const struct code_bytes *code, uint64_t pc, struct loop *loop);

/* The same; or, with no loop, the shortest way out of the function. */
void loop_or_exit_from(const struct code_bytes *code, uint64_t pc, struct loop *way);

#endif
