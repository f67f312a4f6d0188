/* In each scenario one of two threads waits at one construct while the other runs culprit(). */
#include "tests/programs/waits/scenario.h"

#include <omp.h>
#include <pthread.h>

static omp_lock_t simple_lock;
static omp_nest_lock_t nest_lock;
static pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER;

UNSEEN void take_turn(int late)
{
	if (late)
		delay_the_other();
	else
		meet_the_culprit();
}

UNSEEN long close_region(int late_thread)
{
	long members = 0;

#pragma omp parallel
	{
		take_turn(omp_get_thread_num() == late_thread);
#pragma omp atomic
		members++;
	}
	return members;
}

static long late_opener(void)
{
	return close_region(0);
}

static long late_worker(void)
{
	return close_region(1);
}

static long barrier(void)
{
	long arrived[2] = {0};
	long seen[2] = {0};

#pragma omp parallel
	{
		int self = omp_get_thread_num();

		take_turn(self);
		arrived[self] = 1;
#pragma omp barrier
		seen[self] = arrived[!self];
	}
	return seen[0] + seen[1];
}

static long loop(void)
{
	long done[2] = {0};
	long seen[2] = {0};

#pragma omp parallel
	{
#pragma omp for schedule(dynamic)
		for (int i = 0; i < 2; i++) {
			take_turn(i);
			done[i] = 1;
		}
		seen[omp_get_thread_num()] = done[1];
	}
	return seen[0] + seen[1];
}

static long sections(void)
{
	long done = 0;
	long seen[2] = {0};

#pragma omp parallel
	{
#pragma omp sections
		{
#pragma omp section
			meet_the_culprit();
#pragma omp section
			{
				delay_the_other();
				done = 1;
			}
		}
		seen[omp_get_thread_num()] = done;
	}
	return seen[0] + seen[1];
}

static long copyprivate(void)
{
	long seen[2] = {0};

#pragma omp parallel
	{
		long value = 0;

		if (omp_get_thread_num())
			meet_the_culprit();
#pragma omp single copyprivate(value)
		{
			delay_the_other();
			value = 1;
		}
		seen[omp_get_thread_num()] = value;
	}
	return seen[0] + seen[1];
}

/* Thread 0 gets the lock first. The count is right only if the lock excludes the other. */
static long count;

UNSEEN void await_holder(void)
{
	if (omp_get_thread_num())
		meet_the_culprit();
}

UNSEEN void count_slowly(void)
{
	long before = count;

	if (omp_get_thread_num() == 0)
		delay_the_other();
	count = before + 1;
}

static long critical(void)
{
#pragma omp parallel
	{
		await_holder();
#pragma omp critical
		count_slowly();
	}
	return count;
}

static long named_critical(void)
{
#pragma omp parallel
	{
		await_holder();
#pragma omp critical(ledger)
		count_slowly();
	}
	return count;
}

static long lock(void)
{
	omp_init_lock(&simple_lock);
#pragma omp parallel
	{
		await_holder();
		omp_set_lock(&simple_lock);
		count_slowly();
		omp_unset_lock(&simple_lock);
	}
	omp_destroy_lock(&simple_lock);
	return count;
}

static long nested_lock(void)
{
	omp_init_nest_lock(&nest_lock);
#pragma omp parallel
	{
		await_holder();
		omp_set_nest_lock(&nest_lock);
		omp_set_nest_lock(&nest_lock);
		omp_unset_nest_lock(&nest_lock);
		count_slowly();
		omp_unset_nest_lock(&nest_lock);
	}
	omp_destroy_nest_lock(&nest_lock);
	return count;
}

/* A test that fails is no wait, and no acquisition. */
static long failed_test(void)
{
	omp_init_lock(&simple_lock);
	count = omp_test_lock(&simple_lock) ? 1 : 0;
#pragma omp parallel
	if (omp_get_thread_num() && !omp_test_lock(&simple_lock)) {
		culprit(DELAY_S);
		count++;
	}
	omp_unset_lock(&simple_lock);
	return count;
}

static long mutex(void)
{
#pragma omp parallel
	{
		await_holder();
		pthread_mutex_lock(&plain_mutex);
		count_slowly();
		pthread_mutex_unlock(&plain_mutex);
	}
	return count;
}

static long ordered(void)
{
#pragma omp parallel for ordered schedule(static, 1)
	for (int i = 0; i < 2; i++) {
		await_holder();
#pragma omp ordered
		count_slowly();
	}
	return count;
}

static long ordered_skipped(void)
{
#pragma omp parallel for ordered schedule(static, 1)
	for (int i = 0; i < 2; i++) {
		await_holder();
		if (i == 0) {
#pragma omp ordered
			count_slowly();
		}
	}
	return count + 1;
}

static long doacross(void)
{
#pragma omp parallel for ordered(2) schedule(static, 1)
	for (int i = 0; i < 2; i++) {
		for (int j = 0; j < 1; j++) {
			await_holder();
#pragma omp ordered depend(sink : i - 1, j)
			count_slowly();
#pragma omp ordered depend(source)
		}
	}
	return count;
}

/* The creator waits only once the other thread has taken the task. */
static long taskwait(void)
{
#pragma omp parallel
#pragma omp single
	{
#pragma omp task
		{
			delay_the_other();
			count = 1;
		}
		meet_the_culprit();
#pragma omp taskwait
		count *= 2;
	}
	return count;
}

static long taskgroup(void)
{
#pragma omp parallel
#pragma omp single
	{
#pragma omp taskgroup
		{
#pragma omp task
			{
				delay_the_other();
				count = 1;
			}
			meet_the_culprit();
		}
		count *= 2;
	}
	return count;
}

static long dependence(void)
{
#pragma omp parallel
#pragma omp single
	{
#pragma omp task depend(out : count)
		{
			delay_the_other();
			count = 1;
		}
		meet_the_culprit();
#pragma omp task depend(in : count) if (0)
		count *= 2;
	}
	return count;
}

static long taskloop(void)
{
	long done[2] = {0};

#pragma omp parallel
#pragma omp single
	{
		int creator = omp_get_thread_num();

#pragma omp taskloop num_tasks(2) shared(done)
		for (int i = 0; i < 2; i++) {
			take_turn(omp_get_thread_num() != creator);
			done[i] = 1;
		}
		count = done[0] + done[1];
	}
	return count;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(late_opener), SCENARIO(late_worker),
		SCENARIO(barrier),     SCENARIO(loop),
		SCENARIO(sections),    SCENARIO(copyprivate),
		SCENARIO(critical),    SCENARIO(named_critical),
		SCENARIO(lock),        SCENARIO(nested_lock),
		SCENARIO(failed_test), SCENARIO(mutex),
		SCENARIO(ordered),     SCENARIO(ordered_skipped),
		SCENARIO(doacross),    SCENARIO(taskwait),
		SCENARIO(taskgroup),   SCENARIO(dependence),
		SCENARIO(taskloop),    {NULL, NULL},
	};

	omp_set_num_threads(2);
	return run_scenario(scenarios, argc, argv);
}
