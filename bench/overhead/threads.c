/* Usage: threads THREADS MILLISECONDS. Threads take turns to keep the CPUs busy, 20 calls deep. */
#include "bench/support.h"

#include <semaphore.h>
#include <unistd.h>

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
	char text[256];
	double kilobytes = 0;

	snprintf(text, sizeof(text), "/proc/%d/smaps_rollup", process);

	FILE *file = fopen(text, "r");

	if (!file)
		err(EXIT_FAILURE, "%s", text);
	while (fgets(text, sizeof(text), file))
		if (strncmp(text, "Pss:", 4) == 0)
			kilobytes = strtod(text + 4, NULL);
	fclose(file);
	return kilobytes * 1024;
}

/* Of qprof record and the sampler, if the program runs under them. */
static double profiler_bytes(void)
{
	const char *session = getenv("QPROF_SESSION");
	const char *secret = session ? strchr(session, ':') : NULL;
	const char *sampler = secret ? strchr(secret + 1, ':') : NULL;

	return sampler ? memory_bytes(getppid()) +
				 memory_bytes((pid_t)strtol(sampler + 1, NULL, 10))
		       : 0;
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
