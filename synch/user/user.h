/* What the calls of qprof.h do. */
#ifndef QPROF_SYNCH_USER_USER_H
#define QPROF_SYNCH_USER_USER_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

void user_name(struct thread *self, const volatile void *object, const char *name, uint64_t site);

void user_wait_begin(struct thread *self, enum object_kind kind, const volatile void *object,
		     const struct caller *caller);
void user_wait_end(const volatile void *object);
void user_lock_acquired(struct thread *self, const volatile void *lock,
			const struct caller *caller);

void user_stage(const char *name);
void user_pause(void);
void user_resume(void);
void user_trigger(void);

/* `event` is a catalog label. */
void user_count(struct thread *self, uint32_t event, uint64_t count, uint64_t amount,
		const struct caller *caller);

#pragma GCC visibility pop
#endif
