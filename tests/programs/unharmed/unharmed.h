/* For programs that check their own behaviour, which must be the same with and without qprof. */
#ifndef QPROF_TESTS_UNHARMED_H
#define QPROF_TESTS_UNHARMED_H

#include "tests/programs/waits/scenario.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAL_CALL __attribute__((noinline, unused))
#define NO_TAIL_CALL() __asm__ volatile("")
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) check(condition, #condition, __LINE__)

#define RUN_SCENARIOS(...)                                                                         \
	int main(int argc, char **argv)                                                            \
	{                                                                                          \
		static const struct scenario scenarios[] = {__VA_ARGS__, {NULL, NULL}};            \
                                                                                                   \
		return run_scenario(scenarios, argc, argv);                                        \
	}

UNSEEN void check(bool holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s is false; errno is %d\n", line, text, errno);
	_exit(99);
}

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;

/* Leaves an exact mark in the profile, whether or not the program is instrumented. */
static REAL_CALL void tally(long count)
{
	for (long i = 0; i < count; i++) {
		pthread_mutex_lock(&tally_lock);
		pthread_mutex_unlock(&tally_lock);
	}
}

UNSEEN pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, argument) == 0);
	return thread;
}

UNSEEN void *join_thread(pthread_t thread)
{
	void *result;

	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

UNSEEN int exit_code_of(pid_t child)
{
	int status = 0;

	CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* Says "ready PID", then waits until the test has made the file "go". */
UNSEEN void wait_for_the_test(void)
{
	printf("ready %d\n", getpid());
	fflush(stdout);
	for (int polls = 0; access("go", F_OK) != 0; polls++) {
		CHECK(polls < 30000);
		usleep(2000);
	}
}

#endif
