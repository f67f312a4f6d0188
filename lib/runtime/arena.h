/*
 * Memory that is never freed, in few mappings: a process may have only so many. Each doubling of
 * the total is mapped in four segments, so little is mapped ahead of its use.
 */
#ifndef QPROF_RUNTIME_ARENA_H
#define QPROF_RUNTIME_ARENA_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Enough for a program with a few threads, yet little to a program under mlockall or ulimit -v. */
#define ARENA_FIRST_BITS 19
#define ARENA_FIRST_BYTES (1UL << ARENA_FIRST_BITS)
#define ARENA_MAX_BITS 36
#define ARENA_SEGMENTS (1 + 4 * (ARENA_MAX_BITS - ARENA_FIRST_BITS))

struct arena_mapping {
	char *address;
	size_t bytes;
};

struct arena {
	uint64_t used_bytes;
	/* For each segment: itself, and the one allocation that begins in it and ends beyond. */
	struct arena_mapping mappings[2 * ARENA_SEGMENTS];
};

/* Maps these bytes of an arena, or returns NULL. */
typedef void *arena_mapper(uint64_t offset, size_t bytes);

/* Whole pages that end within `limit_bytes`, or NULL. Safe in a signal handler. */
void *arena_allocate(struct arena *arena, size_t bytes, uint64_t limit_bytes, arena_mapper *map,
		     uint64_t *offset);

#pragma GCC visibility pop
#endif
