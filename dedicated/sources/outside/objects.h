/* Makes objects of the addresses that threads wait on. */
#ifndef QPROF_SOURCES_OUTSIDE_OBJECTS_H
#define QPROF_SOURCES_OUTSIDE_OBJECTS_H

#include "dedicated/sources/outside/outside.h"

struct known_object {
	int32_t object_class;
	uint32_t kind;
	code_t site; /* of the first wait that was seen */
};

/*
 * The object of that kind around `address`, which may be 0. A static one is named by its variable,
 * any other by the stack of its first waiter, which ends with the node `tail`.
 */
struct awaited_object objects_identify(struct outside *outside, enum object_kind kind,
				       uint64_t address, int32_t tail);

/* Where Go's runtime keeps the threads that it has no work for. */
struct awaited_object objects_parking(struct outside *outside);

/* What an earlier wait on the futex at `address` was for, or NULL. */
const struct known_object *objects_recall(const struct outside *outside, uint64_t *address);

/* Whether the memory at `address` is laid out as a glibc mutex that threads wait for. */
bool objects_is_mutex(pid_t memory_id, uint64_t address);

pid_t objects_find_holder(struct source *source, struct source_thread thread,
			  struct awaited_object object);

#endif
