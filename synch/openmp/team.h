/* A parallel region's life: one thread opens it, each joins and then arrives, the first closes it.
 */
#ifndef QPROF_SYNCH_OPENMP_TEAM_H
#define QPROF_SYNCH_OPENMP_TEAM_H

#include "synch/openmp/state.h"

#pragma GCC visibility push(hidden)

/* NULL if the region must run unseen: then none of the others is called for it. */
struct team *team_open(struct openmp_thread *thread, uint64_t body, const struct caller *caller);

/* Whether this thread opened `team`. */
static inline bool team_is_own(const struct openmp_thread *thread, const struct team *team)
{
	return thread->level_count && team == &thread->levels[thread->level_count - 1].team;
}

/* Before the body, which a function with this `sp` calls. Only the opener need know the size. */
void team_join(struct openmp_thread *thread, const struct team *team, uint32_t size, uint64_t sp);

/* After the body: the thread is at the closing barrier. */
void team_arrive(struct openmp_thread *thread);

void team_close(struct openmp_thread *thread);

/* Bracket a task that runs in the closing barrier, which is work of the region too. */
void team_begin_work(struct openmp_thread *thread, uint64_t begin_ns);
void team_end_work(struct openmp_thread *thread, uint64_t end_ns);

static inline bool team_is_closing(const struct openmp_thread *thread, const struct team_wait *wait)
{
	return thread->level_count && wait == &thread->levels[thread->level_count - 1].closing;
}

#pragma GCC visibility pop
#endif
