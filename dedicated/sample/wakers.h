/*
 * Infers who ended a wait for a signal, when no source saw it. The waker ran between the last
 * snapshot of the wait and the next. Of those that did, it is the one that most often has when a
 * wait for that class of object ended.
 */
#ifndef QPROF_SAMPLE_WAKERS_H
#define QPROF_SAMPLE_WAKERS_H

#include "lib/common/intern.h"

struct recording;
struct window_snapshot;

struct wakers {
	struct intern ties; /* a class and a thread -> struct tie */
};

/* A thread as of the last snapshot that was followed. */
struct open_wait {
	uint64_t since_ns; /* of its wait for a signal; 0 if it was in none */
	uint64_t deadline_ns;
	int32_t object_class;
	bool is_shared;
	bool was_awake;
	uint64_t slices;
};

void wakers_init(struct wakers *wakers);

/* Takes each snapshot of a window in turn, and sets `awaited` in the waits that it ends. */
void wakers_follow(struct recording *recording, const struct window_snapshot *snapshot);

bool wakers_has_waited(const struct recording *recording, int32_t object_class, int32_t thread);

#endif
