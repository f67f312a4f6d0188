/*
 * Finds ways through code that leave no trace: they write only the thread's general registers and
 * its stack, apart from taking and releasing locks.
 */
#ifndef QPROF_SYMBOLS_QUIET_WAY_H
#define QPROF_SYMBOLS_QUIET_WAY_H

#include "dedicated/symbols/elf_file.h"

/* Each outweighs those before it. */
enum way_locking {
	LOCKS_NOTHING,
	LOCKS_BY_CALL,
	LOCKS_BY_HAND, /* it has an atomic exchange */
};

struct quiet_way {
	enum {
		WAY_NONE,
		WAY_THROUGH, /* from its function's entry to a return */
		WAY_ROUND,   /* back to the same place */
	} kind;
	uint64_t last;            /* the highest instruction of the shortest way round */
	enum way_locking locking; /* of that way */
	bool may_count;      /* a turn off it updates memory in place, which no register shows */
	bool follows_import; /* the place is just after a call of a lock's function, or of a hook */
};

/* The quiet way that `address` lies on. */
struct quiet_way quiet_way_at(struct elf_file *file, uint64_t address);

#endif
