#include "synch/stamp.h"

#include "lib/runtime/modules.h"
#include "synch/libc.h"
#include "synch/mappings.h"

#include <linux/futex.h>

uint64_t stamp_secret;

static void choose_secret(void)
{
	uint64_t unset = 0;

	/* Relaxed: see stamp_key(). */
	__atomic_compare_exchange_n(&stamp_secret, &unset, hash_step(0, now_ns()) | 1, false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static bool may_stamp(enum object_kind kind, const volatile void *lock)
{
	if (!libc_has(LIBC_KNOWN_LAYOUT) || (uint64_t)lock % sizeof(spare_word))
		return false;
	if (kind == KIND_MUTEX ? mutex_kind((const void *)lock) & (MUTEX_ROBUST | MUTEX_SHARED)
			       : rwlock_is_shared((const void *)lock))
		return false;
	return !mappings_may_share(lock) && !modules_contain((uint64_t)lock);
}

uint32_t stamp_apply(enum object_kind kind, const volatile void *lock, uint32_t object_class)
{
	if (!may_stamp(kind, lock))
		return 0;
	if (!LOAD(stamp_secret))
		choose_secret();

	spare_word *place = stamp_place(kind, lock);
	uint64_t found = LOAD(*place);

	/* What is there came with a copy of a lock, unless another tool keeps something there. */
	if (!stamp_read(kind, lock) &&
	    (!found || libc_has(kind == KIND_MUTEX ? LIBC_DIRECT_MUTEXES : LIBC_DIRECT_RWLOCKS)))
		__atomic_compare_exchange_n(place, &found, stamp_key(lock) ^ object_class, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return stamp_read(kind, lock);
}

bool stamp_is_at(enum object_kind kind, const volatile void *address)
{
	uint64_t upper_half = (uint64_t)stamp_place(kind, address) + sizeof(uint32_t);

	/* The kernel does the first reading, and only compares. */
	return LOAD(stamp_secret) && (uint64_t)address % sizeof(spare_word) == 0 &&
	       raw_syscall(SYS_futex, upper_half, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, upper_half,
			   stamp_key(address) >> 32) == 0 &&
	       stamp_read(kind, address);
}

void stamp_change(enum object_kind kind, const volatile void *lock, uint32_t object_class)
{
	STORE(*stamp_place(kind, lock), object_class ? stamp_key(lock) ^ object_class : 0);
}
