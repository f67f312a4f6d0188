/* Threads in one kind of state each. Prints the CPU time that the process used. */
#include "basics.h"

#include <semaphore.h>

static pthread_spinlock_t fought_over;
static sem_t has_started;
static int pipe_ends[2];

static void *compute(void *unused)
{
	WORK(100);
	return unused;
}

/* Reading its CPU clock would bring the kernel's figures for it up to date. */
static void *compute_briefly(void *unused)
{
	for (double end_s = seconds_on(CLOCK_MONOTONIC) + 0.003;
	     seconds_on(CLOCK_MONOTONIC) < end_s;)
		;
	return unused;
}

static void *spin(void *unused)
{
	sem_post(&has_started);
	pthread_spin_lock(&fought_over);
	pthread_spin_unlock(&fought_over);
	return unused;
}

static void *doze(void *unused)
{
	usleep(300000);
	CHECK(write(pipe_ends[1], "", 1) == 1);
	return unused;
}

static void *read_pipe(void *unused)
{
	char byte;

	CHECK(read(pipe_ends[0], &byte, 1) == 1);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && pipe(pipe_ends) == 0);
	if (strcmp(argv[1], "crowd") == 0) {
		run_together(8, compute);
	} else if (strcmp(argv[1], "brief") == 0) {
		for (int i = 0; i < 100; i++)
			run_together(1, compute_briefly);
	} else if (strcmp(argv[1], "spin") == 0) {
		pthread_spin_init(&fought_over, PTHREAD_PROCESS_PRIVATE);
		sem_init(&has_started, 0, 0);
		pthread_spin_lock(&fought_over);

		pthread_t spinner = start(spin);

		sem_wait(&has_started);
		WORK(300);
		pthread_spin_unlock(&fought_over);
		pthread_join(spinner, NULL);
	} else {
		pthread_t reader = start(read_pipe);

		run_together(1, doze);
		pthread_join(reader, NULL);
	}
	printf("%f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
