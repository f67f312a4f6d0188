/* Threads that keep their CPUs busy without doing work. */
#include "tests/programs/waits/scenario.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define TOGETHER_S 0.25
#define PATIENCE_S 5
#define FRAMES 500
/* A round that takes longer was interrupted. */
#define LONGEST_ROUND_S 0.001

static _Alignas(128) struct {
	long sent, received;
} traffic;
static _Alignas(128) int is_done;
static _Alignas(128) long others_rounds;

static __attribute__((noinline)) void count_often(long *count)
{
	for (int i = 0; i < 1000; i++)
		__atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

static void *count_until_done(void *count)
{
	while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED)) {
		count_often(count);
		__atomic_fetch_add(&others_rounds, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

/* Returns whether the two threads got to run side by side for long enough. */
static long count_in(long *one, long *other)
{
	double deadline_s = seconds_on(CLOCK_MONOTONIC) + PATIENCE_S;
	double together_s = 0;
	pthread_t thread;

	pthread_create(&thread, NULL, count_until_done, other);
	for (double start_s = 0; together_s < TOGETHER_S && start_s < deadline_s;) {
		long rounds = __atomic_load_n(&others_rounds, __ATOMIC_RELAXED);

		start_s = seconds_on(CLOCK_MONOTONIC);
		count_often(one);
		count_often(one);

		double round_s = seconds_on(CLOCK_MONOTONIC) - start_s;

		if (round_s < LONGEST_ROUND_S &&
		    rounds != __atomic_load_n(&others_rounds, __ATOMIC_RELAXED))
			together_s += round_s;
	}
	__atomic_store_n(&is_done, 1, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	return together_s >= TOGETHER_S;
}

static long fields(void)
{
	return count_in(&traffic.sent, &traffic.received);
}

static long on_stack(void)
{
	_Alignas(128) long counts[2] = {0};

	return count_in(&counts[0], &counts[1]);
}

static long one_on_heap(void)
{
	long *count = calloc(1, sizeof(*count));
	long result = count_in(count, count);

	free(count);
	return result;
}

static long apart(void)
{
	_Alignas(128) long counts[32] = {0};

	return count_in(&counts[0], &counts[16]);
}

static void *watch_flag(void *unused)
{
	while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
		continue;
	return unused;
}

static int is_taken = 1;

static void *take_lock(void *unused)
{
	while (__atomic_exchange_n(&is_taken, 1, __ATOMIC_ACQUIRE))
		continue;
	return unused;
}

static void *take_lock_dozing(void *unused)
{
	while (__atomic_exchange_n(&is_taken, 1, __ATOMIC_ACQUIRE))
		usleep(5000);
	return unused;
}

static struct {
	pthread_mutex_t lock;
	long jobs, taken;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

static __attribute__((noinline)) bool has_finished(void)
{
	return __atomic_load_n(&is_done, __ATOMIC_ACQUIRE);
}

static void *ask_often(void *unused)
{
	while (!has_finished())
		continue;
	return unused;
}

static void *ask_under_lock(void *unused)
{
	for (bool may_leave = false; !may_leave;) {
		pthread_mutex_lock(&queue.lock);
		may_leave = __atomic_load_n(&is_done, __ATOMIC_ACQUIRE);
		pthread_mutex_unlock(&queue.lock);
	}
	return unused;
}

static int frames_ready;

static __attribute__((noinline)) bool has_frame(int frame)
{
	return __atomic_load_n(&frames_ready, __ATOMIC_ACQUIRE) >= frame;
}

/* No wait lasts from one sample to the next. */
static void *ask_for_frames(void *unused)
{
	for (int frame = 1; frame <= FRAMES; frame++) {
		while (!has_frame(frame))
			continue;
	}
	return unused;
}

static long brief_waits(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, ask_for_frames, NULL);
	for (int frame = 1; frame <= FRAMES; frame++) {
		culprit(6 * DELAY_S / FRAMES);
		__atomic_store_n(&frames_ready, frame, __ATOMIC_RELEASE);
	}
	return pthread_join(thread, NULL);
}

static void *watch_flag_dozing(void *unused)
{
	while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
		usleep(5000);
	return unused;
}

/* It has a way round that changes nothing, but never takes it. */
static void *take_tiny_jobs(void *unused)
{
	while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE)) {
		pthread_mutex_lock(&queue.lock);
		if (queue.jobs > 0)
			queue.taken++;
		pthread_mutex_unlock(&queue.lock);
	}
	return unused;
}

static __attribute__((noinline)) unsigned long next_random(unsigned long last)
{
	return last * 6364136223846793005UL + 1;
}

static void *compute_until_done(void *unused)
{
	unsigned long number = 1;

	while (!has_finished())
		number = next_random(number);
	return number ? unused : &queue;
}

/* Its way that changes nothing is the one that ends the loop. */
static __attribute__((noinline)) bool take_step(long *steps)
{
	if (__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
		return false;
	++*steps;
	return true;
}

static void *step_until_done(void *unused)
{
	while (take_step(&queue.taken))
		continue;
	return unused;
}

static void *count_if_needed(void *unused)
{
	while (!has_finished()) {
		if (!__atomic_load_n(&frames_ready, __ATOMIC_ACQUIRE))
			queue.taken++;
	}
	return unused;
}

/* Nothing is carried from job to job, but each is work. */
static void *do_like_jobs(void *unused)
{
	while (!has_finished()) {
		for (int i = 0; i < 30000; i++)
			__asm__ volatile("");
	}
	return unused;
}

static void *sleep_a_while(void *unused)
{
	for (int i = 0; i < 40; i++)
		usleep(5000);
	return unused;
}

static long keep_waiting(void *(*wait)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, wait, NULL);
	culprit(6 * DELAY_S);
	__atomic_store_n(&is_done, 1, __ATOMIC_RELEASE);
	__atomic_store_n(&is_taken, 0, __ATOMIC_RELEASE);
	return pthread_join(thread, NULL);
}

static long flag(void)
{
	return keep_waiting(watch_flag);
}

static long lock(void)
{
	return keep_waiting(take_lock);
}

static long dozing_lock(void)
{
	return keep_waiting(take_lock_dozing);
}

static long flag_by_call(void)
{
	return keep_waiting(ask_often);
}

static long flag_under_lock(void)
{
	return keep_waiting(ask_under_lock);
}

static long dozing_flag(void)
{
	return keep_waiting(watch_flag_dozing);
}

static long tiny_jobs(void)
{
	queue.jobs = 1;
	return keep_waiting(take_tiny_jobs);
}

static long computing(void)
{
	return keep_waiting(compute_until_done);
}

static long stepping(void)
{
	return keep_waiting(step_until_done);
}

static long counting(void)
{
	return keep_waiting(count_if_needed);
}

static long like_jobs(void)
{
	return keep_waiting(do_like_jobs);
}

static long sleeping(void)
{
	return keep_waiting(sleep_a_while);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(fields),          SCENARIO(on_stack),     SCENARIO(one_on_heap),
		SCENARIO(apart),           SCENARIO(flag),         SCENARIO(lock),
		SCENARIO(dozing_lock),     SCENARIO(flag_by_call), SCENARIO(brief_waits),
		SCENARIO(flag_under_lock), SCENARIO(dozing_flag),  SCENARIO(tiny_jobs),
		SCENARIO(computing),       SCENARIO(stepping),     SCENARIO(like_jobs),
		SCENARIO(counting),        SCENARIO(sleeping),     {NULL, NULL},
	};

	return run_scenario(scenarios, argc, argv);
}
