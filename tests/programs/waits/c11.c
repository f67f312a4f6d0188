/* Waits through <threads.h>. */
#include "tests/programs/waits/scenario.h"

#include <threads.h>

static mtx_t guard;
static cnd_t changed;
static once_flag flag = ONCE_FLAG_INIT;
static int ready;

static long beside(thrd_start_t other, void (*wait)(void))
{
	thrd_t thread;
	int result = 0;

	if (mtx_init(&guard, mtx_timed) != thrd_success || cnd_init(&changed) != thrd_success ||
	    thrd_create(&thread, other, NULL) != thrd_success)
		return 0;
	meet_the_culprit();
	if (wait)
		wait();
	thrd_join(thread, &result);
	cnd_destroy(&changed);
	mtx_destroy(&guard);
	return -result;
}

static int hold(void *unused)
{
	(void)unused;
	mtx_lock(&guard);
	delay_the_other();
	mtx_unlock(&guard);
	return -2;
}

static void take(void)
{
	mtx_lock(&guard);
	mtx_unlock(&guard);
}

static long mutex(void)
{
	return beside(hold, take);
}

static long join(void)
{
	return beside(hold, NULL);
}

static int announce(void *unused)
{
	(void)unused;
	delay_the_other();
	mtx_lock(&guard);
	ready = 1;
	cnd_signal(&changed);
	mtx_unlock(&guard);
	return -2;
}

static void await_announcement(void)
{
	mtx_lock(&guard);
	while (!ready)
		cnd_wait(&changed, &guard);
	mtx_unlock(&guard);
}

static long condition(void)
{
	return beside(announce, await_announcement);
}

static void initialize(void)
{
	delay_the_other();
	ready++;
}

static void call_it(void)
{
	call_once(&flag, initialize);
}

static int call_it_first(void *unused)
{
	(void)unused;
	call_it();
	return -2 * ready;
}

static long once(void)
{
	return beside(call_it_first, call_it);
}

/* Returns how many calls gave the status that the standard says. */
static long statuses(void)
{
	const struct timespec past = {1, 0};
	const struct timespec invalid = {1, -1};
	long right = mtx_init(&guard, mtx_timed) == thrd_success;

	right += cnd_init(&changed) == thrd_success;
	right += mtx_trylock(&guard) == thrd_success;
	right += mtx_trylock(&guard) == thrd_busy;
	right += mtx_timedlock(&guard, &past) == thrd_timedout;
	right += cnd_timedwait(&changed, &guard, &past) == thrd_timedout;
	right += cnd_timedwait(&changed, &guard, &invalid) == thrd_error;
	right += mtx_unlock(&guard) == thrd_success;
	return right;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(mutex), SCENARIO(join),     SCENARIO(condition),
		SCENARIO(once),  SCENARIO(statuses), {NULL, NULL},
	};

	return run_scenario(scenarios, argc, argv);
}
