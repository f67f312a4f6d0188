/* The memory that a thread was waiting for when it was interrupted. */
#ifndef QPROF_SYMBOLS_ACCESS_H
#define QPROF_SYMBOLS_ACCESS_H

#include "dedicated/symbols/instruction.h"

enum access_verdict {
	ACCESS_NONE,
	ACCESS_FOUND,
	ACCESS_UNKNOWN, /* the code cannot be decoded, or has overwritten its address */
};

struct access {
	enum access_verdict verdict;
	uint64_t instruction;
	struct memory_use memory; /* its address is of the registers at the interrupt */
	struct memory_use
		neighbour; /* of a load, a store nearby in each round of its loop; if any */
};

/* An interrupt lands just after a slow instruction. A load that a store follows counts as both. */
struct access access_before(const struct code_bytes *code, uint64_t pc);

/* Whether the instruction before `pc` is a pause or the system call sched_yield(). */
bool follows_pause(const struct code_bytes *code, uint64_t pc);

bool follows_system_call(const struct code_bytes *code, uint64_t pc);

#endif
