/* Names, and the locks and waits that a program declares. */
#include "synch/lock.h"
#include "synch/user/user.h"

/* The kinds whose objects have an address that the program knows. */
static const enum object_kind nameable_kinds[] = {
	KIND_MUTEX, KIND_RWLOCK, KIND_SPINLOCK,  KIND_CONDITION, KIND_BARRIER,  KIND_SEMAPHORE,
	KIND_ONCE,  KIND_FUTEX,  KIND_USER_LOCK, KIND_USER_WAIT, KIND_OMP_LOCK,
};

/* `self` is set while the thread is in it. */
static __thread struct wait declared_wait;

void user_name(struct thread *self, const volatile void *object, const char *name, uint64_t site)
{
	bool in_use = false;

	for (size_t i = 0; i < sizeof(nameable_kinds) / sizeof(nameable_kinds[0]); i++)
		in_use |= class_rename(self, nameable_kinds[i], object, name, site);
	class_reserve_name(object, in_use ? "" : name, site);
}

/* Saying it again, as from inside the loop that waits, changes nothing. */
void user_wait_begin(struct thread *self, enum object_kind kind, const volatile void *object,
		     const struct caller *caller)
{
	if (self->in_outer_wait)
		return;

	uint32_t object_class = object ? class_of(self, kind, object, 1, caller)
				       : class_of_site(self, kind, caller, CLASS_STACK_DEPTH);
	unsigned options = WAIT_OUTER;

	if (kind == KIND_USER_WAIT) {
		count_use(self, object_class, caller->pc);
		options |= WAIT_FOR_SIGNAL;
	}
	wait_begin(&declared_wait, self, object, object_class, caller, options);
}

void user_wait_end(const volatile void *object)
{
	if (!declared_wait.self || declared_wait.object != object)
		return;
	wait_end(&declared_wait, false);
	declared_wait.self = NULL;
}

void user_lock_acquired(struct thread *self, const volatile void *lock, const struct caller *caller)
{
	bool waited = declared_wait.self && declared_wait.object == lock;

	/* A wait and its acquisition count at one site, as they do for a lock that is one call. */
	if (lock)
		held_acquire(self, lock, class_of(self, KIND_USER_LOCK, lock, 1, caller),
			     waited ? declared_wait.site : caller->pc);
	user_wait_end(lock);
}
