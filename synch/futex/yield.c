/*
 * A thread that yields on a crowded CPU runs too little for its timer to show what it does. So it
 * says where it is yielding, and the sampler reads the loop there.
 */
#include "lib/runtime/real.h"
#include "lib/runtime/thread.h"

#include <sched.h>
#include <threads.h>

DECLARE_REAL(sched_yield);

static int yield(uint64_t site)
{
	struct thread *self = thread_self();

	if (self)
		STORE(self->slot->yield_site, site);

	int result = REAL(sched_yield)();

	if (self)
		STORE(self->slot->yield_site, 0);
	return result;
}

EXPORT int sched_yield(void)
{
	return yield((uint64_t)__builtin_return_address(0));
}

EXPORT void thrd_yield(void)
{
	yield((uint64_t)__builtin_return_address(0));
}
