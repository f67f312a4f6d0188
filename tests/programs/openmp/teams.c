/* The ways to start a team and to create tasks. Each scenario returns a sum. */
#include "tests/programs/waits/scenario.h"

#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRAGMA(text) _Pragma(#text)

static long total;

static __attribute__((noinline)) void add(long amount)
{
	__atomic_fetch_add(&total, amount, __ATOMIC_RELAXED);
}

#if defined(__clang__) || __GNUC__ >= 11
#define HAS_OPENMP_5 1
#else
#define HAS_OPENMP_5 0
#endif

#define LOOP(...)                                                                                  \
	PRAGMA(omp parallel for schedule(__VA_ARGS__))                                             \
	for (long i = 1; i <= 100; i++)                                                            \
	add(i)

static long combined(void)
{
	LOOP(static);
	LOOP(auto);
	LOOP(dynamic);
	LOOP(guided);
	LOOP(runtime);
	LOOP(monotonic : dynamic, 3);
	LOOP(monotonic : guided);
	LOOP(monotonic : runtime);
#if HAS_OPENMP_5
	LOOP(nonmonotonic : runtime);
#else
	LOOP(nonmonotonic : guided);
#endif
#pragma omp parallel sections
	{
#pragma omp section
		add(5000);
#pragma omp section
		add(50);
	}
	return total;
}

static long repeated(void)
{
	for (int round = 0; round < 1000; round++) {
#pragma omp parallel
		{
			add(1);
#pragma omp barrier
#pragma omp critical(tally)
			add(1);
		}
	}
	return total;
}

static long atomic(void)
{
	long double sum = 0;

#pragma omp parallel for
	for (int i = 0; i < 1000; i++) {
#pragma omp atomic
		sum += 1;
	}
	return (long)sum;
}

static __attribute__((noinline)) void inner(void)
{
#pragma omp parallel num_threads(2)
	{
		culprit(DELAY_S);
		add(1);
	}
	add(0);
}

static long nested(void)
{
#if !HAS_OPENMP_5
	omp_set_nested(1);
#endif
	omp_set_max_active_levels(2);
#pragma omp parallel
	{
		inner();
		add(0);
	}
	return total;
}

static __attribute__((noinline)) void descend(int depth)
{
	add(1);
	if (depth > 1) {
#pragma omp parallel num_threads(1)
		descend(depth - 1);
	}
}

static long too_deep(void)
{
	descend(100);
	return total;
}

static long not_parallel(void)
{
#pragma omp parallel if (total)
	add(omp_get_num_threads());
	return total;
}

static long late_workers(void)
{
	for (int i = 0; i < 100; i++) {
#pragma omp parallel
		if (omp_get_thread_num() == 1) {
			usleep(2000);
			add(1);
		}
	}
	return total;
}

static long serial_phase(void)
{
	for (int round = 0; round < 3; round++) {
#pragma omp parallel
		add(1);
		culprit(DELAY_S);
	}
	return total;
}

static long tasks_in_barriers(void)
{
#pragma omp parallel
	{
#pragma omp single
		for (int i = 0; i < 2; i++) {
#pragma omp task
			{
				culprit(DELAY_S);
				add(1);
			}
		}
#pragma omp task
		{
			culprit(DELAY_S);
			add(1);
		}
	}
	return total;
}

static long fibonacci(int n)
{
	long first = 0;
	long second = 0;

	if (n < 2)
		return n;
#pragma omp task shared(first) untied
	first = fibonacci(n - 1);
#pragma omp task shared(second)
	second = fibonacci(n - 2);
#pragma omp taskwait
	return first + second;
}

static long recursive_tasks(void)
{
#pragma omp parallel
#pragma omp single
	add(fibonacci(20));
	culprit(DELAY_S);
	return total;
}

#if HAS_OPENMP_5
/* The runtime copies, aligns and writes into the data of these. */
static long task_data(void)
{
	struct {
		_Alignas(128) long value;
	} aligned = {7};
	long sum = 0;
	long looped = 0;

#pragma omp parallel reduction(task, + : sum)
	{
#pragma omp task in_reduction(+ : sum)
		sum += 100;
	}
#pragma omp parallel
#pragma omp single
	{
		omp_event_handle_t event = 0;

#pragma omp task firstprivate(aligned)
		add(aligned.value);
#pragma omp taskloop reduction(+ : looped) grainsize(7)
		for (uint64_t i = 1; i <= 100; i++)
			looped += (long)i;
#pragma omp task detach(event)
		add(1);
		omp_fulfill_event(event);
	}
	return total + sum + looped;
}

static long league(void)
{
#pragma omp teams num_teams(2)
#pragma omp distribute parallel for
	for (long i = 1; i <= 100; i++)
		add(i);
	return total;
}
#endif

static long cancelled(void)
{
#pragma omp parallel
	{
		add(1);
#pragma omp barrier
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
		add(100);
	}
#pragma omp parallel
	add(1);
	return total;
}

static void *open_regions(void *unused)
{
	for (int round = 0; round < 10; round++) {
#pragma omp parallel num_threads(2)
		add(1);
	}
	return unused;
}

static long from_pthreads(void)
{
	for (int wave = 0; wave < 2; wave++) {
		pthread_t threads[2];

		for (int i = 0; i < 2; i++)
			pthread_create(&threads[i], NULL, open_regions, NULL);
		for (int i = 0; i < 2; i++)
			pthread_join(threads[i], NULL);
	}
	return total;
}

static long forking(void)
{
	int status = 0;

	if (fork() == 0) {
		open_regions(NULL);
		_exit((int)total);
	}
	wait(&status);
	open_regions(NULL);
	return total + WEXITSTATUS(status);
}

#ifndef __clang__
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned size);
void GOMP_parallel_end(void);

static __attribute__((noinline)) void old_body(void *amount)
{
	add(*(long *)amount);
}

/* What gcc made of a region before 4.9. */
static long old_style(void)
{
	long amount = 21;

	GOMP_parallel_start(old_body, &amount, 2);
	old_body(&amount);
	GOMP_parallel_end();
	return total;
}
#endif

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(combined),
		SCENARIO(repeated),
		SCENARIO(atomic),
		SCENARIO(nested),
		SCENARIO(too_deep),
		SCENARIO(not_parallel),
		SCENARIO(late_workers),
		SCENARIO(serial_phase),
		SCENARIO(tasks_in_barriers),
		SCENARIO(recursive_tasks),
#if HAS_OPENMP_5
		SCENARIO(task_data),
		SCENARIO(league),
#endif
		SCENARIO(cancelled),
		SCENARIO(from_pthreads),
		SCENARIO(forking),
#ifndef __clang__
		SCENARIO(old_style),
#endif
		{NULL, NULL},
	};

	return run_scenario(scenarios, argc, argv);
}
