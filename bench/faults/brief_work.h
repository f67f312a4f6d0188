/* Work that lasts less than COMPUTE() can. */
#ifndef QPROF_BENCH_BRIEF_WORK_H
#define QPROF_BENCH_BRIEF_WORK_H

#include "bench/faults/fault.h"

static __thread uint64_t last_hash;

/*
 * A round takes about 2 ns on a 3 GHz core. Each call goes on from the last, or else the processor
 * would overlap them, and the more so the less there is between them.
 */
SUPPORT __attribute__((always_inline)) uint64_t mix(uint64_t hash, int rounds)
{
	for (hash += last_hash; rounds > 0; rounds--)
		hash = (hash ^ (hash >> 29)) * 0x9e3779b97f4a7c15 + 1;
	__asm__ volatile("" : "+r"(hash));
	return last_hash = hash;
}

#endif
