/* The library's private state for each thread. */
#ifndef QPROF_RUNTIME_THREAD_H
#define QPROF_RUNTIME_THREAD_H

#include "lib/runtime/base.h"

#include <pthread.h>
#include <signal.h>

#pragma GCC visibility push(hidden)

#define CACHED_STACKS 16
#define CACHED_STACK_DEPTH 32

/* A native call stack, with where each return address lay: checking those is quicker than a walk.
 */
struct cached_stack {
	uint64_t pc;
	uint64_t purpose;
	uint32_t id; /* whatever the user of the cache made of it */
	uint16_t depth;
	bool rooted;
	uint64_t returns[CACHED_STACK_DEPTH]; /* innermost first; the first is pc */
	uint32_t offsets[CACHED_STACK_DEPTH]; /* from the caller's sp */
};

/* Room in the region for a copy of the stack. */
struct copy_buffer {
	uint64_t *words;
	uint32_t bytes;
	uint32_t page;
};

struct open_table {
	char *rows;
	uint64_t last_offset; /* in bytes; a mask, as the number of rows is a power of two */
	uint32_t stage;
	uint32_t layout;
	uint32_t free_rows;
	struct open_table *next; /* in its list, which has the newest first */
};

#define TABLE_LIST_BITS 6
#define FIRST_OPEN_TABLES 16

/* Memory that is handed out piece by piece. */
struct supply {
	char *start;
	uint64_t bytes;
	uint64_t used_bytes;
};

/* See counters.c. All zeros when it has none. */
struct thread_tables {
	struct open_table *lists[1 << TABLE_LIST_BITS];
	struct open_table first[FIRST_OPEN_TABLES];
	uint32_t count;
	uint32_t block_count;
	struct supply blocks[MAX_COUNTER_BLOCKS]; /* in the region */
	void *later[MAX_COUNTER_BLOCKS];          /* open tables, each twice as many as the last */
};

#define HOLD_CANDIDATES 32

/* See synch/holds.c. */
struct hold_sampler {
	uint64_t last_ns;    /* when the latest timed hold began */
	uint64_t reading_ns; /* the least that reading the clock has taken */
	uint64_t random;
	struct hold_candidate {
		uint64_t address;
		uint64_t lead_ns;
	} candidates[HOLD_CANDIDATES];
};

/* Only its thread touches it, apart from `counters`, `timer` and `in_use`. */
struct thread {
	/* The fast paths use only this first cache line. */
	struct shadow_frame
		*limit; /* the last frame, but for one that is kept for FUNCTION_OVERFLOW */
	struct shadow_frame *base; /* frame 0, which is never popped */
	struct slot *slot;
	const struct open_table *counters;    /* the current table; a change of stage resets it */
	struct held_object *held_limit;       /* the end of the slot's array */
	struct held_object *early_held_limit; /* that or NULL: see pthread_mutex_lock() */
	uint32_t tid;

	uint32_t index;
	bool in_use;
	bool in_library; /* in a slow path that must not be entered twice */
	uint32_t exit_rounds;
	uint32_t held_dropped;   /* locks that it holds beyond MAX_HELD */
	uint32_t barrier_depth;  /* see coroutines.h */
	uint64_t frames_skipped; /* calls open beyond the shadow stack's room */
	/* The frames before the last move: see stack_anchor(). */
	struct shadow_frame *former_base;
	struct shadow_frame *former_limit;
	uint64_t stack_low; /* bounds that surely lie within its own stack */
	uint64_t stack_high;

	const struct transition *current; /* the latest in the slot's ring */
	uint64_t transition_count;
	uint32_t timed_masks[TIMED_COUNT]; /* all ones where transition_is() holds of `current` */
	bool in_outer_wait;                /* see WAIT_OUTER */
	void *openmp;                      /* see synch/openmp/state.h */
	uint32_t barriers_seen;

	struct thread_tables tables;
	uint32_t instance_rows;
	uint64_t last_contended;
	struct hold_sampler holds;

	int timer; /* or 0; any thread may take it */
	struct copy_buffer capture_buffer;
	struct copy_buffer wait_buffer;
	void *signal_stack;

	/* From the creating thread. */
	void *(*start)(void *);
	void *argument;
	size_t stack_bytes;
	uint32_t origin;
	uint32_t creator_tid;
	char inherited_comm[COMM_BYTES];

	uint32_t next_cached_stack;
	struct cached_stack stacks[CACHED_STACKS];
};

/* What the fast paths reach with one load. A library has little static TLS to spend. */
struct local {
	/* libgomp's threads write each other's TLS. Alignment would fail dlopen() on AArch64. */
	char margin_before[CACHE_LINE_BYTES - sizeof(void *)];
	struct thread *thread;
	struct shadow_frame *top;
	struct slot *slot;
	struct held_object *held_end; /* after the last object held */
	char margin_after[CACHE_LINE_BYTES - sizeof(void *)];
};

/*
 * A thread with no slot points at `detached`, and at a frame, a table and a list that match
 * nothing. So the fast paths fall into the slow ones without a test of their own.
 */
extern __thread struct local local __attribute__((tls_model("initial-exec")));
extern struct thread detached;

/* The same without the margins. */
struct attachment {
	struct thread *thread;
	struct shadow_frame *top;
	struct slot *slot;
	struct held_object *held_end;
};

/* Both are safe against signal handlers: a slow path that finds `detached` reads no other field. */
struct attachment thread_detach(void);
void thread_restore(const struct attachment *saved);

struct thread *thread_attach(void);

/* Set once the thread has had its one chance to attach. */
extern __thread bool is_unattachable;

/* The calling thread, or NULL if it cannot be profiled: then a wrapper only forwards. */
ALWAYS_INLINE struct thread *thread_self(void)
{
	struct thread *self = local.thread;

	return likely(self != &detached) ? self : thread_attach();
}

ALWAYS_INLINE bool thread_owns_stack(const struct thread *self, uint64_t sp)
{
	return sp >= self->stack_low && sp < self->stack_high;
}

/* A record for a thread about to be created, or NULL. It is either begun or released. */
struct thread *thread_reserve(void);
void thread_release(struct thread *thread);

/* Makes `self` the calling thread's. Its end is noticed without further calls. */
void thread_begin(struct thread *self);

/* Leaves the calling thread's totals for the sampler, while it goes on. */
void thread_publish_exit(struct thread *self);

/* The record of a slot, in use or not; or NULL. */
struct thread *thread_at(uint32_t index);
uint32_t threads_count(void);

/* For a thread whose start routine has returned. */
void thread_note_return(struct thread *self);

/* Stops profiling the calling thread. */
void thread_withdraw(void);

/* Leaves unprofiled the threads and forked children that start from now on. */
void threads_withdraw(void);
bool threads_have_withdrawn(void);

void threads_init(void);
void threads_for_each(void (*visit)(struct thread *thread));

/* In a forked child: `self` alone lives on, in a slot of the new region. */
bool threads_inherit(struct thread *self);

#pragma GCC visibility pop
#endif
