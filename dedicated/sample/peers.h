/* Finds the processes that sleeping threads await: at the far end of a channel, or as children. */
#ifndef QPROF_SAMPLE_PEERS_H
#define QPROF_SAMPLE_PEERS_H

#include "dedicated/sample/watchlist.h"

struct recording;
struct snapshot;

/* A thread's latest sleep in a system call. */
struct peer_wait {
	struct task_syscall call;
	bool is_known;
	bool is_new;    /* `watchlist` is still an earlier call's */
	bool is_judged; /* `awaits_reply` is of this call */
	bool awaits_reply;
	struct watchlist watchlist;
};

struct peers {
	struct channels channels;
	struct intern users; /* a channel and a direction -> the last thread to sleep on it so */
};

void peers_init(struct peers *peers);

static inline void peer_wait_note(struct peer_wait *wait, const struct task_syscall *call)
{
	wait->call = *call;
	wait->is_known = wait->is_new = true;
	wait->is_judged = false;
}

/* Sets `awaited` and the direction of such sightings. Those of a process must stand together. */
void peers_find(struct recording *recording, struct snapshot *snapshot);

#endif
