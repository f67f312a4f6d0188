#include "lib/runtime/thread.h"

#include "lib/runtime/capture.h"
#include "lib/runtime/counters.h"
#include "lib/runtime/exit_key.h"
#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/region.h"
#include "lib/runtime/stack.h"
#include "lib/runtime/timers.h"
#include "lib/runtime/transition.h"

#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define FIRST_STACK_FRAMES 256
/* The kernel keeps at least this much free below the first thread's stack. */
#define MAIN_STACK_GAP_BYTES (128UL << 20)
/* A thread that has used less than this of the memory below its descriptor is on its own stack. */
#define FRESH_STACK_BYTES (64UL << 10)
/* A load waits for a store at the same place in another page, and slots and stacks begin pages. */
#define RECORD_OFFSET_BYTES 2048
/* More than one, so that records come free faster than threads start. */
#define PROBES_FOR_EACH_RECORD 4

static struct shadow_frame no_frame;
static struct held_object nothing_held;

struct thread detached = {.counters = &no_counters};

__thread struct local local = {
	.thread = &detached, .top = &no_frame, .held_end = &nothing_held + 1};

/* Set while a thread attaches, and for good once it has ended or been refused. */
__thread bool is_unattachable;

static struct thread *threads[MAX_SLOTS];
static uint32_t thread_count;
static bool is_full;
static uint32_t last_released;
static bool has_withdrawn;
static struct thread_exit *exits;
static uint64_t exit_count;

/* One allocation holds the slot and its first shadow stack. */
static bool give_slot(struct thread *thread)
{
	size_t slot_pages = (sizeof(struct slot) + REGION_PAGE_BYTES - 1) / REGION_PAGE_BYTES;
	size_t slot_bytes = slot_pages * REGION_PAGE_BYTES;
	uint32_t page;
	struct slot *slot =
		region_allocate(slot_bytes + FIRST_STACK_FRAMES * sizeof(*thread->base), &page);

	if (!slot)
		return false;
	thread->slot = slot;
	thread->held_limit = slot->held + MAX_HELD;
	thread->early_held_limit = thread->held_limit;
	thread->base = (struct shadow_frame *)((char *)slot + slot_bytes);
	thread->limit = thread->base + FIRST_STACK_FRAMES - 2;
	thread->base->sp = UINT64_MAX;
	counters_forget(thread);
	thread->instance_rows = 0;
	thread->capture_buffer = thread->wait_buffer = (struct copy_buffer){0};
	thread->transition_count = 0;
	thread->current = &slot->transitions[TRANSITION_RING - 1];
	memset(thread->timed_masks, 0, sizeof(thread->timed_masks));
	slot->stack_page = page + slot_pages;
	slot->stack_frames = FIRST_STACK_FRAMES;
	STORE(region->slot_pages[thread->index], page);
	/* Relaxed: a bound for the sampler, which ignores the slot until it has a tid. */
	__atomic_fetch_add(&region->slot_count, 1, __ATOMIC_RELAXED);
	return true;
}

static struct thread *create_record(void)
{
	const size_t bytes = RECORD_OFFSET_BYTES + sizeof(struct thread);
	char *memory = LOAD(is_full) ? NULL : memory_keep(bytes);

	if (!memory)
		return NULL;

	struct thread *thread = (struct thread *)(memory + RECORD_OFFSET_BYTES);
	thread->in_use = true;
	/* Relaxed: it only hands out indexes. */
	thread->index = __atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED);
	if (thread->index >= MAX_SLOTS || !give_slot(thread)) {
		STORE(is_full, true);
		return NULL;
	}
	/* Release: thread_at() hands it to other threads. */
	STORE_RELEASE(threads[thread->index], thread);
	return thread;
}

uint32_t threads_count(void)
{
	return LOAD(thread_count);
}

struct thread *thread_at(uint32_t index)
{
	/* Acquire: see create_record(). */
	return index < MAX_SLOTS ? LOAD_ACQUIRE(threads[index]) : NULL;
}

static void vacate(struct thread *thread)
{
	/* Release: the sampler finds the exit record when it sees the slot empty. */
	STORE_RELEASE(thread->slot->identity.tid, 0);
	thread_release(thread);
}

/* Without the exit key a thread keeps its record, until the kernel no longer knows the thread. */
static void release_some_of_the_dead(uint32_t count)
{
	static uint32_t next;
	long pid = raw_syscall(SYS_getpid);

	for (int probe = 0; probe < PROBES_FOR_EACH_RECORD; probe++) {
		/* Relaxed, both: the system call orders this after all that the thread did. */
		struct thread *thread =
			thread_at(__atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) % count);
		uint32_t tid = thread ? LOAD(thread->tid) : 0;

		if (tid && raw_syscall(SYS_tgkill, pid, tid, 0) == -ESRCH &&
		    __atomic_compare_exchange_n(&thread->tid, &tid, 0, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED)) {
			timer_end(thread);
			vacate(thread);
		}
	}
}

struct thread *thread_reserve(void)
{
	uint32_t count = LOAD(thread_count);
	uint32_t first = LOAD(last_released);

	if (!region || LOAD(has_withdrawn))
		return NULL;
	if (count && !exit_key_is_held())
		release_some_of_the_dead(count);
	for (uint32_t step = 0; step < count; step++) {
		struct thread *thread = thread_at((first + step) % count);

		/* Acquire: the tables are as their last thread left them in thread_release(). */
		if (thread && !LOAD(thread->in_use) &&
		    !__atomic_exchange_n(&thread->in_use, true, __ATOMIC_ACQUIRE))
			return thread;
	}
	return create_record();
}

void thread_release(struct thread *thread)
{
	STORE(thread->tid, 0);
	thread->origin = 0;
	thread->creator_tid = 0;
	thread->stack_bytes = 0;
	STORE(last_released, thread->index);
	/* Release: see thread_reserve(). */
	STORE_RELEASE(thread->in_use, false);
}

static void find_stack_bounds(struct thread *self)
{
	uint64_t here = (uint64_t)__builtin_frame_address(0);
	uint64_t descriptor = glibc_thread_descriptor();

	if (self->stack_bytes) {
		self->stack_high = descriptor;
		self->stack_low = descriptor - self->stack_bytes + GLIBC_DESCRIPTOR_MARGIN_BYTES;
	} else if (self->tid == (uint32_t)region->pid) {
		struct rlimit limit = {0};

		raw_syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
		self->stack_high = (uint64_t)main_stack_end;
		self->stack_low =
			self->stack_high -
			(limit.rlim_cur == RLIM_INFINITY ? MAIN_STACK_GAP_BYTES : limit.rlim_cur);
	} else {
		/* Made behind the wrappers' back: only what it has already used is known. */
		bool plausible = descriptor - here < FRESH_STACK_BYTES;

		self->stack_high = plausible ? descriptor : 0;
		self->stack_low = here - REGION_PAGE_BYTES;
	}
}

struct attachment thread_detach(void)
{
	struct attachment saved = {local.thread, local.top, local.slot, local.held_end};
	local.thread = &detached;
	SIGNAL_FENCE();
	local.top = &no_frame;
	local.held_end = &nothing_held + 1;
	SIGNAL_FENCE();
	return saved;
}

void thread_restore(const struct attachment *saved)
{
	local.slot = saved->slot;
	SIGNAL_FENCE();
	local.top = saved->top;
	local.held_end = saved->held_end;
	SIGNAL_FENCE();
	local.thread = saved->thread;
}

/* Starts with an empty stack and nothing held. Setting local.thread is left to the caller. */
static void move_into_slot(struct thread *self)
{
	memset(self->slot->held, 0, sizeof(self->slot->held));
	thread_restore(&(struct attachment){&detached, self->base, self->slot, self->slot->held});
}

static void publish_identity(struct thread *self)
{
	struct slot *slot = self->slot;

	slot->identity = (struct thread_identity){
		.origin = self->origin, .creator_tid = self->creator_tid, .start_ns = now_ns()};
	memcpy(slot->identity.inherited_comm, self->inherited_comm, COMM_BYTES);
	memset(slot->barriers, 0, sizeof(slot->barriers));
	slot->handle = (uint64_t)pthread_self();
	slot->stack_bottom = self->stack_low;
	slot->stack_top = self->stack_high;
	slot->has_switched_stacks = false;

	STORE(slot->path, local.top->path);
	transition_publish(self, &(struct transition){.time_ns = slot->identity.start_ns});
	/* Release: observe_slot() in the sampler reads the rest only once it sees a tid. */
	STORE_RELEASE(slot->identity.tid, self->tid);
}

void thread_begin(struct thread *self)
{
	KEEP_ERRNO;

	is_unattachable = true;
	self->tid = raw_syscall(SYS_gettid);
	move_into_slot(self);
	self->held_dropped = 0;
	self->frames_skipped = 0;
	self->exit_rounds = 0;
	self->in_outer_wait = false;
	self->in_library = false;
	find_stack_bounds(self);
	if (self->origin)
		stack_push(self, FUNCTION_ORIGIN | self->origin, CALLER_SP);
	else
		raw_syscall(SYS_prctl, PR_GET_NAME, self->inherited_comm);
	publish_identity(self);
	exit_key_arm();
	SIGNAL_FENCE();
	local.thread = self;
	capture_begin(self);
}

COLD struct thread *thread_attach(void)
{
	if (!region || is_unattachable)
		return NULL;
	is_unattachable = true;

	struct thread *self = thread_reserve();

	if (!glibc_is_single_threaded())
		capture_reclaim_signal();
	if (self)
		thread_begin(self);
	else
		region_count_loss(LOAD(has_withdrawn) ? LOSS_SANDBOX : LOSS_THREADS);
	return self;
}

static struct thread_exit *exit_ring(void)
{
	struct thread_exit *ring = LOAD(exits);
	uint32_t page;

	if (ring)
		return ring;

	struct thread_exit *fresh = region_allocate(EXIT_RING * sizeof(*fresh), &page);

	/* Relaxed: the ring is empty, and each record is published by its own serial. */
	if (!fresh || !__atomic_compare_exchange_n(&exits, &ring, fresh, false, __ATOMIC_RELAXED,
						   __ATOMIC_RELAXED))
		return ring;
	STORE(region->exit_page, page);
	return fresh;
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

void thread_publish_exit(struct thread *self)
{
	struct thread_exit *ring = exit_ring();
	struct rusage usage = {0};

	if (!ring)
		return;
	/* The kernel's figures lag by up to a tick, until this clock is read. */
	raw_syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
	if (raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
		return;

	/* Relaxed: it only hands out places. */
	uint64_t serial = __atomic_add_fetch(&exit_count, 1, __ATOMIC_RELAXED);
	struct thread_exit *record = &ring[serial % EXIT_RING];

	*record = (struct thread_exit){
		.end_ns = now_ns(),
		.user_ns = timeval_ns(usage.ru_utime),
		.system_ns = timeval_ns(usage.ru_stime),
		.voluntary_switches = usage.ru_nvcsw,
		.forced_switches = usage.ru_nivcsw,
		.identity = self->slot->identity,
	};
	raw_syscall(SYS_prctl, PR_GET_NAME, record->comm);
	/* Release: collect_exits() in the sampler reads a record only once it sees its serial. */
	STORE_RELEASE(record->serial, serial);
	__atomic_fetch_add(&region->exit_count, 1, __ATOMIC_RELAXED);
}

static void leave(struct thread *self)
{
	capture_end(self);
	thread_detach();
	thread_publish_exit(self);
	vacate(self);
}

/* Runs however the thread ends. It waits for the last round, so other destructors are profiled. */
static void end_thread(void *unused)
{
	struct thread *self = local.thread;

	(void)unused;
	if (self == &detached)
		return;
	if (self->exit_rounds++ == 0)
		stack_pop_to(self->base + (self->origin && local.top > self->base));
	if (self->exit_rounds >= PTHREAD_DESTRUCTOR_ITERATIONS - 1 || !exit_key_arm())
		leave(self);
}

void thread_note_return(struct thread *self)
{
	if (!exit_key_is_held() && self == local.thread)
		thread_publish_exit(self);
}

void thread_withdraw(void)
{
	is_unattachable = true;
	if (local.thread != &detached)
		leave(local.thread);
}

void threads_withdraw(void)
{
	STORE(has_withdrawn, true);
}

bool threads_have_withdrawn(void)
{
	return LOAD(has_withdrawn);
}

void threads_init(void)
{
	exit_key_create(end_thread);
}

void threads_for_each(void (*visit)(struct thread *thread))
{
	for (uint32_t index = LOAD(thread_count); index-- > 0;) {
		struct thread *thread = thread_at(index);

		if (thread)
			visit(thread);
	}
}

bool threads_inherit(struct thread *self)
{
	memset(threads, 0,
	       sizeof(threads[0]) * (thread_count < MAX_SLOTS ? thread_count : MAX_SLOTS));
	thread_count = 0;
	is_full = false;
	last_released = 0;
	exits = NULL;
	exit_count = 0;
	timers_forget();
	if (self == &detached)
		return true;
	self->index = thread_count++;
	self->creator_tid = self->tid;
	self->tid = raw_syscall(SYS_gettid);
	self->origin = 0;
	self->timer = 0;
	if (!give_slot(self))
		return false;
	threads[self->index] = self;
	move_into_slot(self);
	publish_identity(self);
	return true;
}
