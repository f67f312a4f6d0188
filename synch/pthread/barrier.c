#include "lib/runtime/real.h"
#include "synch/lock.h"
#include "synch/notes.h"

DECLARE_REAL(pthread_barrier_init);
DECLARE_REAL(pthread_barrier_destroy);
DECLARE_REAL(pthread_barrier_wait);

/* Tells the sampler that this thread is a straggler whenever others wait here without it. */
static void join_members(struct thread *self, const pthread_barrier_t *barrier)
{
	uint64_t *known = self->slot->barriers;

	for (unsigned i = 0; i < RECENT_BARRIERS; i++) {
		if (known[i] == (uint64_t)barrier)
			return;
	}
	STORE(known[self->barriers_seen++ % RECENT_BARRIERS], (uint64_t)barrier);
}

EXPORT int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
				unsigned count)
{
	class_initialize(KIND_BARRIER, barrier, sizeof(*barrier), CALLER);
	return REAL(pthread_barrier_init)(barrier, attributes, count);
}

EXPORT int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
	class_destroy(KIND_BARRIER, barrier);
	return REAL(pthread_barrier_destroy)(barrier);
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	struct thread *self = thread_self();
	const struct caller *caller = CALLER;
	struct wait wait;

	if (!self)
		return REAL(pthread_barrier_wait)(barrier);

	uint32_t object_class = class_of(self, KIND_BARRIER, barrier, sizeof(*barrier), caller);

	join_members(self, barrier);
	count_use(self, object_class, caller->pc);
	note_leave(barrier);
	wait_begin(&wait, self, barrier, object_class, caller, WAIT_FOR_SIGNAL);

	int result = REAL(pthread_barrier_wait)(barrier);

	/* glibc gives the last to arrive the serial result; it waited for nobody. */
	if (result == PTHREAD_BARRIER_SERIAL_THREAD)
		wait_finish(&wait, false);
	else
		wait_end(&wait, false);
	return result;
}
