#include "dump/profile/library_calls.h"

#include <stdlib.h>
#include <string.h>

/* A lock's slow path is within this many frames of the system call. */
#define SLOW_PATH_FRAMES 12

/* Of the ways in which a futex is waited for. A condition's wait also retakes its lock. */
#define LOCK_SHARE 0.75

static bool has_any_part(const char *name, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(name, *parts))
			return true;
	return false;
}

/* Rust's std and parking_lot, Abseil, Folly and WebKit. */
static bool is_in_slow_path(const struct profile *profile, int32_t context)
{
	static const char *const slow_paths[] = {
		"lock_contended", "read_contended",   "write_contended",
		"lock_slow",      "lock_shared_slow", "lock_exclusive_slow",
		"LockSlow",       "lockSlow",         NULL};

	for (int depth = 0; context >= 0 && depth < SLOW_PATH_FRAMES; depth++) {
		const struct context *frame = &profile->contexts.items[context];

		if (frame->kind == FRAME_THREAD)
			break;
		if (frame->kind == FRAME_CODE &&
		    has_any_part(function_name(profile, location_function(profile, frame->index)),
				 slow_paths))
			return true;
		context = frame->parent;
	}
	return false;
}

void profile_find_futex_locks(struct profile *profile)
{
	struct {
		double all, locking;
	} *ways = xcalloc(profile->objects.count, sizeof(*ways));

	FOR_EACH (activity, &profile->activities) {
		if (activity->object < 0 || activity->context < 0 ||
		    profile->objects.items[activity->object].kind != KIND_FUTEX)
			continue;
		ways[activity->object].all++;
		ways[activity->object].locking += is_in_slow_path(profile, activity->context);
	}
	for (size_t i = 0; i < profile->objects.count; i++)
		profile->objects.items[i].futex_lock =
			ways[i].all > 0 && ways[i].locking >= LOCK_SHARE * ways[i].all;
	free(ways);
}

bool activity_forks_team(const struct profile *profile, const struct activity *activity)
{
	static const char *const entries[] = {"GOMP_parallel", "__kmpc_fork_call", NULL};

	for (int32_t context = activity->context; context >= 0;) {
		const struct context *frame = &profile->contexts.items[context];
		int32_t function = frame->kind == FRAME_CODE
					   ? location_function(profile, frame->index)
					   : PROFILE_NONE;

		if (frame->kind == FRAME_THREAD || function_is_programs(profile, function))
			break;
		if (has_any_part(function_name(profile, function), entries))
			return true;
		context = frame->parent;
	}
	return false;
}
