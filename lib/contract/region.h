/*
 * The memory that one process shares with the sampler. docs/architecture.md explains the design.
 *
 * The region is a sparse memfd that the library fills from the front and never frees. Parts refer
 * to each other by page number, since the two sides map it differently. The library keeps its own
 * pointers and bounds elsewhere and the sampler checks all that it reads, so a program that
 * scribbles here spoils only its profile.
 */
#ifndef QPROF_CONTRACT_REGION_H
#define QPROF_CONTRACT_REGION_H

#include "lib/contract/basics.h"
#include "lib/contract/catalog.h"
#include "lib/contract/counters.h"
#include "lib/contract/losses.h"
#include "lib/contract/profile.h"
#include "lib/contract/registers.h"
#include "lib/contract/stack_parts.h"

#include <stdatomic.h>

/* The unit of page numbers, whatever the machine's page size. */
#define REGION_PAGE_BYTES 4096
#define REGION_MAX_BYTES (1UL << 32)
#define CACHE_LINE_BYTES 64

#define MAX_SLOTS 8192
#define MAX_HELD 16
#define MAX_STACK_FRAMES (1U << 20)
#define TRANSITION_RING 64
#define EXIT_RING 2048
#define TRIGGER_RING 64
#define RECENT_BARRIERS 4

/* ---- The shadow stack */

/* Set in a frame's `function`: the rest is an origin's id, which replaces all frames before it. */
#define FUNCTION_ORIGIN (1ULL << 63)
/* Set beside the address of a body that an OpenMP runtime calls. */
#define FUNCTION_REGION (1ULL << 62)
#define FUNCTION_TASK (1ULL << 61)
/* Stands for all the frames that did not fit. */
#define FUNCTION_OVERFLOW (1ULL << 60)
#define FUNCTION_FLAGS (FUNCTION_ORIGIN | FUNCTION_REGION | FUNCTION_TASK | FUNCTION_OVERFLOW)

/*
 * `path` is path_step(the previous frame's path, function), and 0 in frame 0. So one word names a
 * whole stack, and the sampler can tell whether a copy that it made while the thread ran is torn.
 */
struct shadow_frame {
	uint64_t function;
	uint64_t path;
	uint64_t sp;
	uint64_t entry; /* the library's own: see frame_entry() */
};

/* The `entry` of the origin frame that a coroutine's frames follow. */
#define BARRIER_ENTRY 1

static inline uint64_t path_step(uint64_t path, uint64_t function)
{
	/* Two instructions. Paths that differ in two frames in a row need functions 1.6 GB apart to
	 * meet. */
	return path * 0x61c88647 + function;
}

/* ---- Threads */

/* In place of the address of a held object that another thread has released. */
#define HELD_RELEASED UINT64_MAX

/* The library's own: see synch/holds.h. */
struct hold_timer {
	uint32_t
		weight; /* the holds that this one stands for; 0 if it is not timed, or has ended */
	uint32_t is_shared;
	uint64_t since_ns;
};

/* A list of them ends at MAX_HELD, or before the first whose address is 0. */
struct held_object {
	uint64_t address; /* set last */
	uint64_t site;
	uint32_t object_class;
	uint32_t depth; /* of the shadow stack when it was taken */
	struct hold_timer timer;
};

enum transition_flag {
	TRANSITION_CLOSING = 1,   /* a worker's wait: a barrier while `team` lasts, then idleness */
	TRANSITION_IN_TASK = 2,   /* working on an OpenMP task */
	TRANSITION_TIMED_OUT = 4, /* the wait before this transition did */
	TRANSITION_RESUMED = 8,   /* a wait goes on after a task or a signal handler */
	TRANSITION_ENDS_REGION = 16, /* any member's wait after the region's body has returned */
};

/* An OpenMP team: the slot of its first thread, its nesting level from 1, and a serial number. */
#define TEAM_ID(slot, level, serial)                                                               \
	((uint64_t)(slot) << 48 | (uint64_t)((level)&0xff) << 40 | ((serial) & ((1ULL << 40) - 1)))
#define TEAM_SLOT(team) ((uint32_t)((team) >> 48))
#define TEAM_LEVEL(team) ((uint32_t)((team) >> 40 & 0xff))

/*
 * What a thread does from `time_ns` until its next transition. These let the sampler look at a
 * moment of its own choosing, before its waking up disturbed the program.
 */
struct transition {
	uint64_t time_ns;
	uint64_t address; /* of the awaited object */
	uint64_t site;    /* of the wait; when working, of the call that last changed the phase */
	uint64_t path;
	uint64_t team;
	uint32_t object_class; /* 0 when working */
	uint32_t waker;        /* the tid that ended the wait before this transition, or 0 */
	uint32_t flags;
	uint32_t stack_bytes; /* in use at the wait: tells apart the callers of one site */
	uint32_t timed_ns[TIMED_COUNT]; /* the thread's totals up to `time_ns`, which wrap around */
};

/* Whether a transition of the thread in `slot` begins time of this kind. */
static inline bool transition_is(const struct transition *transition, enum timed_state state,
				 uint32_t slot)
{
	if (state == TIMED_WAITING)
		return transition->object_class;
	return transition->team && TEAM_SLOT(transition->team) == slot;
}

static inline uint32_t transition_total_ns(const struct transition *transition,
					   enum timed_state state, uint32_t slot, uint64_t until_ns)
{
	return transition->timed_ns[state] +
	       (transition_is(transition, state, slot) ? until_ns - transition->time_ns : 0);
}

/* The registers that unwinding needs, as they are on return from a call. */
struct caller {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
};

/* The stack of a wait that ended between the sampler's moment and its look. */
struct ended_wait {
	uint64_t serial; /* of its transition; 0 while it is written */
	struct caller caller;
	struct shadow_frame top;
	struct stack_copy stack;
};

/* A thread's stack as its timer's signal found it. */
struct capture {
	uint32_t full; /* the handler sets it; the sampler clears it when it has read the rest */
	struct stack_copy stack;
	uint64_t time_ns;
	uint64_t pc, sp, fp, lr;
	struct registers registers;
	struct shadow_frame top;
	struct transition transition;
	struct held_object held[MAX_HELD];
};

/* Fixed before the thread runs, but for the name and the totals. */
struct thread_identity {
	uint32_t tid; /* 0 in a slot with no thread; set last */
	uint32_t origin;
	uint32_t creator_tid; /* of the thread that created or forked it, or 0 */
	uint64_t start_ns;
	uint64_t wait_ns;
	uint64_t unlock_ns;
	char inherited_comm[COMM_BYTES];
	char name[THREAD_NAME_BYTES];
};

/* A thread that tries a lock again within this time has been waiting for it. */
#define LONGEST_RETRY_NS (20 * NS_PER_MS)

/* The latest try for a lock that failed. */
struct refusal {
	uint64_t address; /* 0 once a try has succeeded */
	uint64_t time_ns;
	uint64_t serial; /* of the transition in force */
	uint32_t object_class;
	uint8_t was_retried; /* the one before, and soon */
};

/* Only its thread writes it, apart from capture.full and the
 * address of a lock that another thread releases. The next thread takes over its tables. */
struct slot {
	uint64_t path; /* of the top shadow frame */
	uint64_t transition_count;
	uint64_t yield_site;  /* the return address of a sched_yield() that it is in, or 0 */
	struct caller waiter; /* of the latest wait */
	uint64_t relock;      /* the mutex that the latest condition wait must take again */
	uint32_t relock_class;
	struct refusal refusal;
	uint32_t stack_page;
	uint32_t stack_frames; /* the shadow stack's capacity */
	uint64_t handle;       /* its pthread_t */
	uint64_t stack_bottom;
	uint64_t stack_top;
	uint8_t has_switched_stacks; /* no bool, since the program may overwrite it with anything */
	uint64_t barriers[RECENT_BARRIERS]; /* those that it is known to be a member of */
	struct thread_identity identity;
	struct held_object
		below_held; /* stays empty, so that the last held needs no bounds check */
	struct held_object held[MAX_HELD];
	_Alignas(CACHE_LINE_BYTES) struct transition transitions[TRANSITION_RING];
	_Alignas(CACHE_LINE_BYTES) struct capture capture;
	struct ended_wait ended_wait;
	struct counter_block counter_blocks[MAX_COUNTER_BLOCKS];
};

/* Whether these are the registers of this wait, and not those of one inside it. */
static inline bool is_caller_of(const struct caller *caller, const struct transition *wait,
				uint64_t stack_top)
{
	return caller->pc == wait->site && (uint32_t)(stack_top - caller->sp) == wait->stack_bytes;
}

/* Left by a thread as it ends, since the sampler may never have seen it. */
struct thread_exit {
	uint64_t serial; /* its position in the ring, from 1; set last */
	uint64_t end_ns;
	uint64_t user_ns;
	uint64_t system_ns;
	uint32_t voluntary_switches;
	uint32_t forced_switches;
	char comm[COMM_BYTES];
	struct thread_identity identity;
};

/* ---- The process */

enum bypass {
	BYPASS_HOOKS = 1,
	BYPASS_PTHREAD = 2,
	BYPASS_OPENMP = 4,
};

struct region_header {
	uint64_t used_bytes;
	uint64_t start_ns;
	uint64_t end_ns;    /* set by a normal exit */
	uint64_t arguments; /* the address of argv, which changes with exec */
	int32_t pid;        /* in the process's own namespace */
	int32_t parent_pid; /* likewise */
	char comm[COMM_BYTES];
	uint32_t left_children; /* at its exit; they may be about to register */
	uint32_t bypassed;
	uint32_t stage;
	uint32_t exit_page;
	uint64_t stage_ns; /* when `stage` was set */
	uint64_t exit_count;
	uint32_t slot_count;
	uint32_t catalog_count;
	uint64_t losses[LOSS_COUNT];
	uint64_t trigger_count; /* set after its entry, which is number count % TRIGGER_RING */
	uint64_t trigger_ns[TRIGGER_RING];
	uint64_t layout_count; /* likewise */
	struct layout_change layouts[LAYOUT_RING];
	uint32_t command_bytes;
	char command[COMMAND_BYTES]; /* as in /proc/PID/cmdline */
	/* The sampler writes its next moment here, so nothing in frequent use shares the line. */
	_Alignas(CACHE_LINE_BYTES) uint64_t moment_ns;
	_Alignas(CACHE_LINE_BYTES) uint32_t catalog_pages[CATALOG_CHUNKS];
	uint32_t slot_pages[MAX_SLOTS];
};

#endif
