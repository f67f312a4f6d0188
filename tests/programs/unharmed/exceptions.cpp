/* clang calls no exit hook for the frames that an exception unwinds. */
#include "unharmed.h"

extern "C" {

static pthread_mutex_t scoped_lock = PTHREAD_MUTEX_INITIALIZER;

struct scope {
	scope()
	{
		pthread_mutex_lock(&scoped_lock);
	}
	~scope()
	{
		pthread_mutex_unlock(&scoped_lock);
	}
};

static REAL_CALL void thrower(int depth)
{
	if (depth > 0)
		thrower(depth - 1);
	else if (depth == 0)
		throw depth;
	NO_TAIL_CALL();
}

static REAL_CALL void throw_under_lock()
{
	scope held;

	thrower(3);
}

static REAL_CALL long exceptions()
{
	long caught = 0;

	for (int round = 0; round < 1000; round++) {
		try {
			throw_under_lock();
		} catch (int) {
			caught++;
		}
		tally(1);
	}
	culprit(DELAY_S);
	return caught;
}

static REAL_CALL void always_throws()
{
	throw 0;
}

static inline __attribute__((always_inline)) void always_throws_inline()
{
	throw 0;
}

/* Nothing runs between one call and the next, so the stale frame is just where the new one is. */
static REAL_CALL long retries()
{
	long caught = 0;

	for (int round = 0; round < 2000; round++) {
		try {
			round < 1000 ? always_throws() : always_throws_inline();
		} catch (int) {
			caught++;
		}
	}
	return caught;
}

static REAL_CALL void log_failure()
{
	volatile char message[512];

	message[0] = 0;
	(void)message[0];
}

static REAL_CALL void log_and_throw()
{
	log_failure();
	throw 0;
}

/* The stale frame's function does call the new one, whose frame ends further down. */
static REAL_CALL long shared_callee()
{
	for (int round = 0; round < 1000; round++) {
		try {
			log_and_throw();
		} catch (int) {
			log_failure();
		}
	}
	return 0;
}

static void fail_to_initialize()
{
	thrower(0);
}

static REAL_CALL long throw_through_once()
{
	static pthread_once_t failing_once = PTHREAD_ONCE_INIT;
	long caught = 0;

	for (int round = 0; round < 3; round++) {
		try {
			pthread_once(&failing_once, fail_to_initialize);
		} catch (int) {
			caught++;
		}
	}
	culprit(DELAY_S);
	return caught;
}

static void *wait_in_scope(void *)
{
	static pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
	scope held;

	for (;;)
		pthread_cond_wait(&never_signalled, &scoped_lock);
}

static long cancellation_runs_destructors()
{
	pthread_t thread = start_thread(wait_in_scope, nullptr);

	usleep(5000);
	pthread_cancel(thread);
	CHECK(join_thread(thread) == PTHREAD_CANCELED);
	return pthread_mutex_trylock(&scoped_lock);
}
}

RUN_SCENARIOS(SCENARIO(exceptions), SCENARIO(retries), SCENARIO(shared_callee),
	      SCENARIO(throw_through_once), SCENARIO(cancellation_runs_destructors))
