/* The memory that a thread was waiting for when it was interrupted. */
#ifndef QPROF_SYMBOLS_ACCESS_H
#define QPROF_SYMBOLS_ACCESS_H

#include "dedicated/symbols/instruction.h"

enum access_verdict {
	ACCESS_NONE,
	ACCESS_FOUND,
	ACCESS_UNKNOWN, /* the code cannot be decoded, or has overwritten its address */
};

#define MOST_LATER_STORES 8

/* Addresses are of the registers at the interrupt. */
struct access {
	enum access_verdict verdict;
	uint64_t instruction;
	struct memory_use memory;
	int store_count; /* that it is sure to be followed by, in its function or its round */
	struct memory_use stores[MOST_LATER_STORES];
};

/* An interrupt lands just after a slow instruction. */
struct access access_before(const struct code_bytes *code, uint64_t pc);

/*
 * A store goes into a buffer and is seldom sampled, but a load from its line waits in its place. So
 * a load counts as such a store. The address is a constant; `bias` is the module's load bias.
 */
struct memory_use access_use(const struct access *access, const struct registers *registers,
			     uint64_t bias);

/* A bit for each byte, from the use's address on, that it or a later store writes. */
uint64_t access_written(const struct access *access, const struct registers *registers,
			uint64_t bias);

/* Whether the instruction before `pc` is a pause or the system call sched_yield(). */
bool follows_pause(const struct code_bytes *code, uint64_t pc);

bool follows_system_call(const struct code_bytes *code, uint64_t pc);

#endif
