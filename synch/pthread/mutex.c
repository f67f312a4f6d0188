#include "synch/pthread/mutex.h"

#include "lib/runtime/real.h"
#include "synch/classes.h"
#include "synch/notes.h"

#include <linux/futex.h>
#include <sys/single_threaded.h>
#include <unistd.h>

/* Bits of glibc's __kind. They are part of its ABI: processes share such mutexes. */
#define MUTEX_ROBUST 0x10
#define MUTEX_PRIORITY 0x60
#define MUTEX_SHARED 0x80
#define MUTEX_NO_ELISION 0x200

/* Values of its __lock. */
#define UNLOCKED 0
#define LOCKED 1
#define LOCKED_WITH_WAITERS 2

DECLARE_REAL(pthread_mutex_init);
DECLARE_REAL(pthread_mutex_destroy);
DECLARE_REAL(pthread_mutex_lock);
DECLARE_REAL(pthread_mutex_trylock);
DECLARE_REAL(pthread_mutex_timedlock);
DECLARE_REAL(pthread_mutex_clocklock);
DECLARE_REAL(pthread_mutex_unlock);
DECLARE_REAL(syscall);

/*
 * A private mutex that is not robust never uses its list links, so one of them keeps its class.
 * That costs no cache miss and has no limit, and any way of making a new mutex clears it. The
 * upper half of the word is CLASS_SIGNATURE, which tells a class from leftovers.
 */
#define CLASS_LINK(mutex) (mutex)->__data.__list.__prev

/* The __kind that may be locked here without calling libc; none if another library interposes. */
static int inline_kind = -1;

static bool keeps_its_class(const pthread_mutex_t *mutex)
{
	return !(mutex->__data.__kind & (MUTEX_ROBUST | MUTEX_SHARED));
}

static __attribute__((constructor)) void allow_inline_locking(void)
{
	if (real_is_libc(REAL(pthread_mutex_lock)) && real_is_libc(REAL(pthread_mutex_unlock)))
		STORE(inline_kind, PTHREAD_MUTEX_TIMED_NP);
}

void mutex_set_class(pthread_mutex_t *mutex, uint32_t object_class)
{
	if (keeps_its_class(mutex))
		STORE(CLASS_LINK(mutex), (void *)ACQUIRE_TAG(object_class));
	else
		class_assign(KIND_MUTEX, mutex, object_class);
}

static uint32_t class_in_link(uint64_t link)
{
	return link >> 32 == CLASS_SIGNATURE ? (uint32_t)link : 0;
}

static uint32_t recall_class(pthread_mutex_t *mutex)
{
	if (!keeps_its_class(mutex))
		return class_recall(KIND_MUTEX, mutex);
	return class_in_link((uint64_t)LOAD(CLASS_LINK(mutex)));
}

static COLD uint32_t first_use(struct thread *self, pthread_mutex_t *mutex,
			       const struct caller *caller)
{
	uint32_t object_class = class_create(self, KIND_MUTEX, mutex, sizeof(*mutex), caller);
	uint32_t rival_class = recall_class(mutex);

	if (rival_class) {
		class_uncount(self, object_class);
		return rival_class;
	}
	mutex_set_class(mutex, object_class);
	return object_class;
}

uint32_t mutex_class(struct thread *self, pthread_mutex_t *mutex, const struct caller *caller)
{
	uint32_t object_class = recall_class(mutex);

	return likely(object_class) ? object_class : first_use(self, mutex, caller);
}

/* The odds keep both ways out of the cold section. */
#define HAS_OTHER_THREADS __builtin_expect_with_probability(!__libc_single_threaded, 1, 0.6)

/* glibc's own protocol for a default mutex. Its trylock would cost a call and, alone, an atomic. */
ALWAYS_INLINE bool take_inline(pthread_mutex_t *mutex)
{
	int expected = UNLOCKED;

	/* Acquire: pairs with the release in release_inline() or in libc. */
	if (HAS_OTHER_THREADS)
		return likely(__atomic_compare_exchange_n(&mutex->__data.__lock, &expected, LOCKED,
							  false, __ATOMIC_ACQUIRE,
							  __ATOMIC_RELAXED));
	if (unlikely(mutex->__data.__lock != UNLOCKED))
		return false;
	mutex->__data.__lock = LOCKED;
	return true;
}

/* Returns whether a waiter must be woken. */
ALWAYS_INLINE bool release_inline(pthread_mutex_t *mutex)
{
	/* Release: pairs with the acquisition in take_inline() or in libc. */
	if (HAS_OTHER_THREADS)
		return unlikely(__atomic_exchange_n(&mutex->__data.__lock, UNLOCKED,
						    __ATOMIC_RELEASE) > LOCKED);
	mutex->__data.__lock = UNLOCKED;
	return false;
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

/* trylock can leave an unrecoverable mutex taken, and has side effects on priorities. */
static NOINLINE int lock_without_trying(struct thread *self, pthread_mutex_t *mutex,
					const struct deadline *deadline,
					const struct caller *caller)
{
	/* The upper bits hold flags, or the priority ceiling. */
	const int ceiling_mutex = 0x40;
	int owner = LOAD(mutex->__data.__lock) &
		    (mutex->__data.__kind & ceiling_mutex ? 0x7ffff : 0x3fffffff);
	bool taken = owner && mutex->__data.__owner != (int)self->tid;
	uint32_t object_class = mutex_class(self, mutex, caller);
	struct wait wait;

	wait_begin(&wait, self, mutex, object_class, caller, 0);

	int result = block(mutex, deadline);

	wait_finish(&wait, result == ETIMEDOUT);
	if (lock_was_taken(result))
		held_acquire(self, mutex, object_class, caller->pc);
	/* It may have been taken just after the look; no free lock takes this long. */
	if (taken || wait.end_ns - wait.begin_ns > 20 * NS_PER_US)
		wait_count(self, mutex, object_class, caller->pc, wait.end_ns - wait.begin_ns);
	return result;
}

NOINLINE int mutex_lock(pthread_mutex_t *mutex, const struct deadline *deadline,
			const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!self || wait_is_internal(caller))
		return block(mutex, deadline);
	if (mutex->__data.__kind & (MUTEX_ROBUST | MUTEX_PRIORITY))
		return lock_without_trying(self, mutex, deadline, caller);
	return lock_take(self, mutex, mutex_class(self, mutex, caller),
			 (struct lock_calls){try_first, block}, deadline, caller);
}

int mutex_trylock(pthread_mutex_t *mutex, const struct caller *caller)
{
	int result = REAL(pthread_mutex_trylock)(mutex);
	struct thread *self = thread_self();

	if (self && lock_was_taken(result) && !wait_is_internal(caller))
		held_acquire(self, mutex, mutex_class(self, mutex, caller), caller->pc);
	return result;
}

/* Waking a waiter is a system call, and with short holds most of what contention costs. */
static void count_waking(struct thread *self, uint32_t object_class, uint64_t begin_ns)
{
	uint64_t unlock_ns = now_ns() - begin_ns;

	counters_add(self, 1, ROW_TAG(ROW_UNLOCK, object_class), 1, unlock_ns);
	STORE(self->slot->identity.unlock_ns, self->slot->identity.unlock_ns + unlock_ns);
}

static NOINLINE int unlock_and_wake(pthread_mutex_t *mutex)
{
	struct thread *self = local.thread;
	uint32_t object_class = self == &detached ? 0 : recall_class(mutex);

	if (!object_class)
		return REAL(pthread_mutex_unlock)(mutex);
	note_leave(mutex);

	uint64_t begin_ns = now_ns();
	int result = REAL(pthread_mutex_unlock)(mutex);

	count_waking(self, object_class, begin_ns);
	return result;
}

/*
 * Ends an inline unlock. Whatever came before the release would send more waiters to sleep, so all
 * the recording is here. The mutex may be gone by now, and only its address is used. The sampler
 * knows this function's name, and shows its system call as pthread_mutex_unlock.
 */
static NOINLINE int wake_waiter(pthread_mutex_t *mutex, uint64_t class_link)
{
	KEEP_ERRNO;
	uint64_t begin_ns = now_ns();

	note_leave(mutex);
	/* Through libc, since time in this library counts as overhead and the call is the
	 * program's. */
	REAL(syscall)(SYS_futex, &mutex->__data.__lock, FUTEX_WAKE_PRIVATE, 1);
	if (class_in_link(class_link) && local.thread != &detached)
		count_waking(local.thread, class_in_link(class_link), begin_ns);
	return 0;
}

NOINLINE int mutex_unlock(pthread_mutex_t *mutex)
{
	if (mutex->__data.__kind == PTHREAD_MUTEX_TIMED_NP ||
	    mutex->__data.__kind == (PTHREAD_MUTEX_TIMED_NP | MUTEX_NO_ELISION) ||
	    mutex->__data.__kind == PTHREAD_MUTEX_ADAPTIVE_NP)
		held_release_unchecked(mutex);
	else
		held_release(mutex);
	if (LOAD(mutex->__data.__lock) == LOCKED_WITH_WAITERS)
		return unlock_and_wake(mutex);
	return REAL(pthread_mutex_unlock)(mutex);
}

int mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes,
	       const struct caller *caller)
{
	int result = REAL(pthread_mutex_init)(mutex, attributes);
	struct thread *self = thread_self();

	if (self && result == 0 && !wait_is_internal(caller))
		mutex_set_class(mutex,
				class_create(self, KIND_MUTEX, mutex, sizeof(*mutex), caller));
	return result;
}

EXPORT int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
	return mutex_init(mutex, attributes, CALLER);
}

EXPORT int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
	bool had_class = recall_class(mutex);
	bool kept_it = keeps_its_class(mutex);
	int result = REAL(pthread_mutex_destroy)(mutex);

	if (result == 0 && had_class && kept_it)
		CLASS_LINK(mutex) = NULL;
	else if (result == 0 && had_class)
		class_assign(KIND_MUTEX, mutex, 0);
	return result;
}

/* Reached by a jump, so its caller is the program. */
static NOINLINE int lock_slowly(pthread_mutex_t *mutex)
{
	return mutex_lock(mutex, NO_DEADLINE, CALLER);
}

EXPORT FAST_PATH int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	struct thread *self = local.thread;
	uint64_t site = CALL_SITE;
	struct held_object *entry = local.held_end;
	/* Without the signature this is the tag of no row with such a key. */
	uint64_t tag = (uint64_t)LOAD(CLASS_LINK(mutex));
	struct counter_row *row = counters_peek(self, site, tag);

	if (unlikely(!row) || unlikely(mutex->__data.__kind != inline_kind) ||
	    unlikely(entry == self->held_limit) || !take_inline(mutex))
		return lock_slowly(mutex);
	mutex->__data.__owner = (int)self->tid;
	mutex->__data.__nusers++;
	row->count++;
	held_push(self, entry, mutex, (uint32_t)tag, site);
	return 0;
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return mutex_trylock(mutex, CALLER);
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
	return mutex_lock(mutex, DEADLINE(time), CALLER);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
				   const struct timespec *time)
{
	return mutex_lock(mutex, CLOCK_DEADLINE(clock, time), CALLER);
}

EXPORT FAST_PATH int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	if (unlikely(mutex->__data.__kind != inline_kind) || !held_pop(mutex))
		return mutex_unlock(mutex);
	mutex->__data.__owner = 0;
	mutex->__data.__nusers--;

	uint64_t class_link = (uint64_t)LOAD(CLASS_LINK(mutex));

	return release_inline(mutex) ? wake_waiter(mutex, class_link) : 0;
}
