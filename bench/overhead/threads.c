/* Usage: threads THREADS MILLISECONDS. Threads take turns to keep the CPUs busy, 20 calls deep. */
#include "bench/overhead/sampler.h"

#include <semaphore.h>

static sem_t *turns;
static int thread_count;
static int running; /* how many threads have a turn at once */
static _Atomic long jobs;
static pthread_barrier_t all_done;

NOT_INLINED static void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		COMPUTE(1000);
	KEEP();
}

/* A process's proportional set size: a page shared by two processes counts half in each. */
static double memory_bytes(pid_t process)
{
	return process_figure(process, "smaps_rollup", "Pss:") * 1024;
}

/* Of qprof record and the sampler, if the program runs under them. */
static double profiler_bytes(void)
{
	return sampler_pid() ? memory_bytes(getppid()) + memory_bytes(sampler_pid()) : 0;
}

/* Each turn goes round a ring of threads of its own. */
static void pass_turn(int from)
{
	sem_post(&turns[from + running < thread_count ? from + running : from % running]);
}

static void *work(void *index)
{
	for (bool more = true; more; pass_turn(index_of(index))) {
		sem_wait(&turns[index_of(index)]);
		more = jobs-- > 0;
		if (more)
			descend(20);
	}
	if (pthread_barrier_wait(&all_done) != 0) {
		report("own_bytes", memory_bytes(getpid()));
		report("profiler_bytes", profiler_bytes());
	}
	pthread_barrier_wait(&all_done);
	return NULL;
}

int main(int argc, char **argv)
{
	double start_s = now_s();

	thread_count = (int)number_argument(argc, argv, 1);
	running = thread_count < cpu_count() ? thread_count : cpu_count();
	jobs = number_argument(argc, argv, 2) * running;
	turns = calloc(thread_count, sizeof(*turns));
	if (!turns)
		err(EXIT_FAILURE, "%d threads", thread_count);
	for (int i = 0; i < thread_count; i++)
		sem_init(&turns[i], 0, 0);
	pthread_barrier_init(&all_done, NULL, thread_count);

	struct team team = team_start(thread_count, work);

	for (int i = 0; i < running; i++)
		sem_post(&turns[i]);
	team_join(team);
	return report_elapsed(start_s);
}
