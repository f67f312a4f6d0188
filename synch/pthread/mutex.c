#include "synch/pthread/mutex.h"

#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"
#include "synch/class_map.h"
#include "synch/notes.h"
#include "synch/stamp.h"

/* trylock can leave an unrecoverable mutex taken, and has side effects on priorities. */
#define UNTRIED_KINDS (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_HAS_CEILING)
#define FACTS_FOR_TRYING (LIBC_DIRECT_MUTEXES | LIBC_KNOWN_LAYOUT)

DECLARE_REAL(pthread_mutex_init);
DECLARE_REAL(pthread_mutex_destroy);
DECLARE_REAL(pthread_mutex_lock);
DECLARE_REAL(pthread_mutex_trylock);
DECLARE_REAL(pthread_mutex_timedlock);
DECLARE_REAL(pthread_mutex_clocklock);
WRAP_CLOCKED(pthread_mutex_clocklock, "GLIBC_2.30", pthread_mutex_t *);
DECLARE_REAL(pthread_mutex_unlock);

/* The fast paths are for kinds below this: all private types, or none. */
static unsigned fast_kinds;

bool awaited_mutexes[AWAITED_PLACES];

/* For the fast paths: the functions were found before any thread had a slot. */
#define RESOLVED(name) ((__typeof__(name) *)real_##name.address)

static __attribute__((constructor)) void allow_fast_paths(void)
{
	process_start();
	if (libc_has(FACTS_FOR_TRYING))
		STORE(fast_kinds, MUTEX_TYPES);
}

static int block(void *mutex, const struct deadline *deadline)
{
	if (deadline->has_clock)
		return REAL(pthread_mutex_clocklock)(mutex, deadline->clock, deadline->time);
	if (deadline->time)
		return REAL(pthread_mutex_timedlock)(mutex, deadline->time);
	return REAL(pthread_mutex_lock)(mutex);
}

static int try_first(void *mutex)
{
	return REAL(pthread_mutex_trylock)(mutex);
}

static int try_before_waiting(void *mutex)
{
	int result = try_first(mutex);

	/* Those who wait in other processes leave no word here. */
	if (result == EBUSY || mutex_kind(mutex) & MUTEX_SHARED)
		mutex_expect_sleepers(mutex);
	return result;
}

static bool seems_taken(const void *mutex)
{
	return mutex_is_taken(mutex) && mutex_owner(mutex) != (pid_t)local.thread->tid;
}

NOINLINE int mutex_lock(pthread_mutex_t *mutex, lock_function *call,
			const struct deadline *deadline, const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!self || wait_is_internal(caller))
		return call(mutex, deadline);

	uint32_t object_class = mutex_class(self, mutex, caller);

	if (libc_has(LIBC_KNOWN_LAYOUT) && mutex_kind(mutex) & UNTRIED_KINDS) {
		mutex_expect_sleepers(mutex);
		return lock_untried(self, mutex, object_class, seems_taken(mutex), call, deadline,
				    caller);
	}
	return lock_take(
		self, mutex, object_class,
		(struct lock_calls){call, try_before_waiting, seems_taken, FACTS_FOR_TRYING},
		deadline, caller);
}

void mutex_tried(pthread_mutex_t *mutex, bool is_refused, const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!is_refused && mutex_kind(mutex) & MUTEX_SHARED)
		mutex_expect_sleepers(mutex);
	if (self && !wait_is_internal(caller))
		lock_record_try(self, mutex, mutex_class(self, mutex, caller), is_refused, caller);
}

/*
 * Waking a waiter is a system call, and with short holds most of what contention costs. A longer
 * hold would send more waiters to sleep, so all that can wait comes after the release. The mutex
 * may be gone by then.
 */
static NOINLINE int unlock_and_wake(pthread_mutex_t *mutex, int (*unlock)(pthread_mutex_t *mutex),
				    uint32_t object_class)
{
	struct thread *self = local.thread;
	uint64_t begin_ns = now_ns();

	note_leave_at(mutex, begin_ns);

	int result = unlock(mutex);
	uint64_t unlock_ns = now_ns() - begin_ns;

	counters_add(self, 1, ROW_TAG(ROW_UNLOCK, object_class), 1, unlock_ns);
	STORE(self->slot->identity.unlock_ns, self->slot->identity.unlock_ns + unlock_ns);
	return result;
}

static bool checks_its_owner(const pthread_mutex_t *mutex)
{
	return mutex_kind(mutex) & (UNTRIED_KINDS | MUTEX_SHARED) ||
	       mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE ||
	       mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK;
}

NOINLINE int mutex_unlock(pthread_mutex_t *mutex, int (*unlock)(pthread_mutex_t *mutex))
{
	if (local.thread == &detached)
		return unlock(mutex);

	struct hold hold = hold_stop(held_find(mutex));
	bool is_known = libc_has(LIBC_KNOWN_LAYOUT);

	if (is_known && !checks_its_owner(mutex))
		held_release_unchecked(mutex);
	else
		held_release(mutex);

	uint32_t object_class =
		is_known && mutex_has_sleepers(mutex) ? class_if_known(KIND_MUTEX, mutex) : 0;
	int result = object_class ? unlock_and_wake(mutex, unlock, object_class) : unlock(mutex);

	hold_count(&hold);
	return result;
}

EXPORT int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
	int result = REAL(pthread_mutex_init)(mutex, attributes);

	if (result == 0)
		class_initialize(KIND_MUTEX, mutex, sizeof(*mutex), CALLER);
	return result;
}

EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
	int result = REAL(pthread_mutex_destroy)(mutex);

	if (result == 0)
		class_destroy(KIND_MUTEX, mutex);
	return result;
}

/* These are reached by a jump, so their caller is the program. */
static NOINLINE int lock_slowly(pthread_mutex_t *mutex)
{
	return mutex_lock(mutex, block, NO_DEADLINE, CALLER);
}

static NOINLINE int record_slowly(pthread_mutex_t *mutex)
{
	mutex_tried(mutex, false, CALLER);
	return 0;
}

static NOINLINE int start_timing(pthread_mutex_t *mutex, struct counter_row *row)
{
	hold_start(mutex, row);
	return 0;
}

/* The tag of the mutex's ROW_ACQUIRE if its class is quickly found; else one that no row has. */
ALWAYS_INLINE uint64_t peek_tag(const pthread_mutex_t *mutex)
{
	uint64_t stamp = LOAD(*stamp_place(KIND_MUTEX, mutex));
	uint64_t object_class = sometimes(stamp != 0) ? stamp ^ stamp_key(mutex)
						      : class_map_peek(KIND_MUTEX, mutex);

	/* Or gcc works out the tag and its hash in each branch. */
	__asm__("" : "+r"(object_class));
	return ROW_TAG(ROW_ACQUIRE, 0) ^ object_class;
}

/* For a thread that has met contention, a hold that is to be timed, or a displaced row. */
static NOINLINE int try_then_show(pthread_mutex_t *mutex, uint64_t tag)
{
	struct counter_row *row = counters_find(local.thread, CALL_SITE, tag);

	if (unlikely(!row) || unlikely(RESOLVED(pthread_mutex_trylock)(mutex) != 0))
		return lock_slowly(mutex);

	struct thread *self = local.thread;
	struct held_object *entry = local.held_end;

	/* A fork in a signal handler may have left it `detached`, whose limit is NULL. */
	if (unlikely(entry >= self->held_limit))
		return record_slowly(mutex);
	held_push(self, entry, mutex, (uint32_t)tag, CALL_SITE);
	if (!hold_is_due(row))
		return 0;
	self->early_held_limit = self->held_limit;
	return start_timing(mutex, row);
}

static NOINLINE int uncount_then_try(pthread_mutex_t *mutex, struct counter_row *row)
{
	hold_uncount(row);
	return try_then_show(mutex, row->tag);
}

static NOINLINE int take_back_then_wait(pthread_mutex_t *mutex, struct counter_row *row)
{
	hold_uncount(row);
	held_take_back(mutex);
	if (local.thread != &detached)
		local.thread->early_held_limit = NULL;
	return lock_slowly(mutex);
}

ALWAYS_INLINE int try_shown(pthread_mutex_t *mutex, struct counter_row *row)
{
	/* Volatile: saving registers for them would take twice the instructions. */
	pthread_mutex_t *volatile kept_mutex = mutex;
	struct counter_row *volatile kept_row = row;
	int result = RESOLVED(pthread_mutex_trylock)(mutex);

	return likely(result == 0) ? result : take_back_then_wait(kept_mutex, kept_row);
}

/*
 * Shows the mutex as held before it tries it: stores between the atomic instructions of a lock and
 * its unlock cost twice what they do here. A try that fails has shown too much for a moment, so
 * the thread then takes the other order until its next timed hold.
 */
EXPORT FAST_PATH int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	if (unlikely(mutex_kind(mutex) >= fast_kinds))
		return lock_slowly(mutex);

	struct thread *self = local.thread;
	uint64_t site = CALL_SITE;
	uint64_t tag = peek_tag(mutex);
	struct counter_row *row = counters_peek(self, site, tag);
	struct held_object *entry = local.held_end;

	if (unlikely(!row) || unlikely(entry >= self->early_held_limit))
		return try_then_show(mutex, tag);
	if (hold_is_due(row))
		return uncount_then_try(mutex, row);
	held_push(self, entry, mutex, (uint32_t)tag, site);
	/* Nobody can take it first, and unlike a try, the lock then needs no atomic instruction. */
	if (unlikely(glibc_is_single_threaded()) && likely(mutex_is_free(mutex)))
		return RESOLVED(pthread_mutex_lock)(mutex);
	return try_shown(mutex, row);
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	int result = try_first(mutex);

	if (lock_was_taken(result) || result == EBUSY)
		mutex_tried(mutex, result == EBUSY, CALLER);
	return result;
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
	return mutex_lock(mutex, block, DEADLINE(time), CALLER);
}

int wrap_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
				 const struct timespec *time)
{
	return mutex_lock(mutex, block, CLOCK_DEADLINE(clock, time), CALLER);
}

static NOINLINE int unlock_slowly(pthread_mutex_t *mutex)
{
	return mutex_unlock(mutex, REAL(pthread_mutex_unlock));
}

static NOINLINE int unlock_awaited(pthread_mutex_t *mutex)
{
	if (unlikely(mutex_has_sleepers(mutex)) && fast_kinds)
		return unlock_and_wake(mutex, RESOLVED(pthread_mutex_unlock),
				       local.held_end->object_class);
	return RESOLVED(pthread_mutex_unlock)(mutex);
}

EXPORT FAST_PATH int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	if (!held_pop(mutex))
		return unlock_slowly(mutex);
	if (unlikely(LOAD(*awaited_place(mutex))))
		return unlock_awaited(mutex);
	return RESOLVED(pthread_mutex_unlock)(mutex);
}
