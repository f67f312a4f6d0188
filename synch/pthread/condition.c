#include "synch/pthread/condition.h"

#include "lib/runtime/real.h"
#include "synch/classes.h"
#include "synch/notes.h"
#include "synch/pthread/mutex.h"

/*
 * On x86-64 glibc also has the condition variables of 2002, with another layout. These wrappers
 * take only today's version, so calls to the old one go straight to libc.
 */
#if defined(__x86_64__)
#define DECLARE_CONDITION(name)                                                                    \
	EXPORT __typeof__(name) wrap_##name;                                                       \
	WRAP_VERSION(wrap_##name, #name "@@GLIBC_2.3.2");                                          \
	DECLARE_REAL(name)
#else
#define DECLARE_CONDITION(name)                                                                    \
	WRAP_ALL_VERSIONS(name);                                                                   \
	DECLARE_REAL(name)
#endif

DECLARE_CONDITION(pthread_cond_init);
DECLARE_CONDITION(pthread_cond_destroy);
DECLARE_CONDITION(pthread_cond_wait);
DECLARE_CONDITION(pthread_cond_timedwait);
DECLARE_CONDITION(pthread_cond_signal);
DECLARE_CONDITION(pthread_cond_broadcast);
DECLARE_REAL(pthread_cond_clockwait);
WRAP_CLOCKED(pthread_cond_clockwait, "GLIBC_2.30", pthread_cond_t *, pthread_mutex_t *);

static int block(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct deadline *deadline)
{
	if (deadline->has_clock)
		return REAL(pthread_cond_clockwait)(condition, mutex, deadline->clock,
						    deadline->time);
	if (deadline->time)
		return REAL(pthread_cond_timedwait)(condition, mutex, deadline->time);
	return REAL(pthread_cond_wait)(condition, mutex);
}

/* A thread that does something between two waits takes longer than this. */
#define LONGEST_RECHECK_NS (2 * NS_PER_US)

static __thread struct wakeup {
	const volatile void *condition;
	uint64_t broadcast_site; /* 0 if no broadcast ended the thread's last wait */
	uint64_t time_ns;
} last_wakeup;

/* A broadcast woke the thread for nothing if it waits again at once, and has kept the mutex. */
static void count_futile_wakeup(const struct wait *wait, bool has_kept_mutex)
{
	if (has_kept_mutex && last_wakeup.condition == wait->object &&
	    wait->begin_ns - last_wakeup.time_ns < LONGEST_RECHECK_NS)
		counters_add(wait->self, last_wakeup.broadcast_site,
			     ROW_TAG(ROW_FUTILE, wait->object_class), 1, 0);
	last_wakeup = (struct wakeup){wait->object, wait->broadcast_site, wait->end_ns};
}

struct relock {
	struct thread *self;
	pthread_mutex_t *mutex;
	uint32_t lock_class;
	uint64_t site;
	struct board *board;
	struct _pthread_cleanup_buffer cleanup;
};

/*
 * libc takes the mutex again out of sight. If it was handed to a waiter after the signal, the time
 * between the two was spent waiting for the mutex.
 */
static void count_both_waits(const struct wait *wait, const struct relock *relock)
{
	struct note handoff = note_collect(relock->board, relock->mutex, wait->signal_ns);
	uint64_t relock_ns = 0;

	if (wait->signal_ns && handoff.tid && handoff.time_ns <= wait->end_ns) {
		relock_ns = handoff.time_ns - wait->signal_ns;
		wait_count(wait->self, relock->mutex, relock->lock_class, wait->site, relock_ns);
	}
	wait_count(wait->self, wait->object, wait->object_class, wait->site,
		   wait->end_ns - wait->begin_ns - relock_ns);
}

/* libc takes the mutex again on cancellation, and on a jump unless that cuts the taking short. */
static void abandon_relock(void *argument)
{
	const struct relock *relock = argument;

	note_collect(relock->board, relock->mutex, 0);
	if (!libc_has(LIBC_KNOWN_LAYOUT) || mutex_owner(relock->mutex) == (pid_t)relock->self->tid)
		held_acquire(relock->self, relock->mutex, relock->lock_class, relock->site);
}

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, condition_function *call,
		   const struct deadline *deadline, const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!self || !deadline_is_valid(deadline) || wait_is_internal(caller))
		return call(condition, mutex, deadline);

	uint32_t object_class =
		class_of(self, KIND_CONDITION, condition, sizeof(*condition), caller);
	uint32_t lock_class = mutex_class(self, mutex, caller);
	struct relock relock = {self, mutex, lock_class, caller->pc, NULL, {0}};
	const struct held_object *held = last_wakeup.broadcast_site ? held_find(mutex) : NULL;
	bool has_kept_mutex = held && held->site == caller->pc;
	struct wait wait;

	count_use(self, object_class, caller->pc);
	held_release(mutex);
	note_leave(mutex);
	relock.board = note_listen(mutex);
	mutex_expect_sleepers(mutex);
	cleanup_push(&relock.cleanup, abandon_relock, &relock);
	STORE(self->slot->relock, (uint64_t)mutex);
	STORE(self->slot->relock_class, lock_class);
	wait_begin(&wait, self, condition, object_class, caller,
		   WAIT_FOR_SIGNAL | WAIT_CANCELLABLE);

	int result = call(condition, mutex, deadline);

	if (lock_was_taken(result) || result == ETIMEDOUT)
		held_acquire(self, mutex, lock_class, caller->pc);
	wait_finish(&wait, result == ETIMEDOUT);
	cleanup_pop(&relock.cleanup, 0);
	count_both_waits(&wait, &relock);
	count_futile_wakeup(&wait, has_kept_mutex);
	hold_restart(mutex);
	return result;
}

int wrap_pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
	class_initialize(KIND_CONDITION, condition, sizeof(*condition), CALLER);
	return REAL(pthread_cond_init)(condition, attributes);
}

int wrap_pthread_cond_destroy(pthread_cond_t *condition)
{
	class_destroy(KIND_CONDITION, condition);
	return REAL(pthread_cond_destroy)(condition);
}

int wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return condition_wait(condition, mutex, block, NO_DEADLINE, CALLER);
}

int wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				const struct timespec *time)
{
	return condition_wait(condition, mutex, block, DEADLINE(time), CALLER);
}

int wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
				const struct timespec *time)
{
	return condition_wait(condition, mutex, block, CLOCK_DEADLINE(clock, time), CALLER);
}

int wrap_pthread_cond_signal(pthread_cond_t *condition)
{
	note_leave(condition);
	return REAL(pthread_cond_signal)(condition);
}

int wrap_pthread_cond_broadcast(pthread_cond_t *condition)
{
	note_broadcast(condition, CALL_SITE);
	return REAL(pthread_cond_broadcast)(condition);
}
