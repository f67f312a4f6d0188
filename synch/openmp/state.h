/* What a thread is doing in OpenMP, whichever the runtime. */
#ifndef QPROF_SYNCH_OPENMP_STATE_H
#define QPROF_SYNCH_OPENMP_STATE_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* Regions that one thread is in at once. Those nested deeper run unseen. */
#define MAX_LEVELS 64

#define KNOWN_CONSTRUCTS 64

enum wait_group {
	WAITS_AT_BARRIERS,
	WAITS_FOR_TASKS,
	WAITS_FOR_LOCKS,
	WAIT_GROUP_COUNT,
};

/* A call into the runtime that may wait, and may run tasks meanwhile. */
struct team_wait {
	uint64_t since_ns;  /* when it began, or last went on */
	uint64_t waited_ns; /* before that time */
	uint64_t site;
	uint32_t object_class;
	enum wait_group group;
	struct team_wait *outer;

	/* Set only when a task interrupts it: what to show again afterwards. */
	struct transition shown;
	struct caller caller;
};

/* Running totals. What a stretch of work waited is the difference between two copies. */
struct waited {
	uint64_t group_ns[WAIT_GROUP_COUNT];
	uint64_t counted_ns; /* how much of those is also in the thread's identity.wait_ns */
};

/* One cache line, which the opener writes before the team starts and the members read. */
struct team {
	_Alignas(CACHE_LINE_BYTES) uint64_t
		first_word; /* of `data`: libgomp may look for it here */
	uint64_t body;
	void *data;
	uint64_t id;
	uint32_t origin;
	uint32_t closing_class;
	uint64_t previous_id; /* the last team that the opener closed, and when */
	uint64_t previous_end_ns;
	bool previous_is_counted;
};

/* A thread's part in one region. */
struct level {
	struct team team; /* if it is the opener */
	_Alignas(CACHE_LINE_BYTES) bool is_opener;
	bool has_joined;
	bool has_arrived;
	uint32_t size;
	uint32_t outer_depth; /* of the shadow stack */
	uint32_t outer_flags;
	uint32_t closing_class;
	uint64_t outer_team;
	uint64_t id;
	uint64_t body;
	uint64_t begin_ns;
	struct caller caller;

	/* The present stretch of work: the body, or a task that runs in the closing barrier. */
	uint64_t work_begin_ns;
	uint64_t thread_wait_ns;
	struct waited waited;

	struct team_wait closing;
};

/* A construct's class, which is quicker to find here than in the table of all objects. */
struct construct {
	uint64_t site;
	enum object_kind kind;
	uint32_t object_class;
};

/* Only its thread writes it. An opener reads its workers' levels[0] once they have arrived. */
struct openmp_thread {
	struct thread *self;
	struct team_wait *wait; /* NULL while it works */
	struct waited waited;
	uint32_t level_count;
	uint32_t levels_skipped; /* of GOMP_parallel_start() calls that await their end */
	uint64_t serial;
	uint64_t previous_id;
	uint64_t previous_end_ns;
	bool previous_is_counted;
	void *scopes; /* ompt.c's */
	uint32_t scope_count;
	struct construct constructs[KNOWN_CONSTRUCTS];
	struct level levels[MAX_LEVELS];
};

extern __thread struct openmp_thread *current_openmp;

/* The innermost region or task body that this library has called on this thread. */
extern __thread uint64_t running_body;

struct openmp_thread *openmp_attach(void);

/* False in a forked child that could not be profiled: check again after running program code. */
ALWAYS_INLINE bool openmp_is_profiled(const struct openmp_thread *thread)
{
	return likely(thread && local.thread != &detached);
}

/* The calling thread, or NULL if it cannot be profiled. */
ALWAYS_INLINE struct openmp_thread *openmp_self(void)
{
	return openmp_is_profiled(current_openmp) ? current_openmp : openmp_attach();
}

#pragma GCC visibility pop
#endif
