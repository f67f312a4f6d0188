/*
 * Usage: bystanders THREADS MILLISECONDS [reading]. Two threads work, while the others wait on a
 * semaphore or read a pipe. Reports what the sampler uses meanwhile, once all have settled.
 */
#include "bench/overhead/sampler.h"

#include <semaphore.h>

#define WORKERS 2
#define SETTLING_S 1.0

static sem_t end;
static int end_pipe[2];
static bool is_reading;
static _Atomic bool is_over;

static void work_until(double time_s)
{
	while (now_s() < time_s)
		COMPUTE(100);
}

static void *take_part(void *index)
{
	char byte;

	if (index_of(index) < WORKERS - 1) {
		while (!is_over)
			COMPUTE(100);
	} else if (is_reading ? read(end_pipe[0], &byte, 1) : sem_wait(&end)) {
		err(EXIT_FAILURE, "waiting for the end");
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int others = (int)number_argument(argc, argv, 1) - 1;
	double length_s = (double)number_argument(argc, argv, 2) / 1000;
	pid_t sampler = sampler_pid();
	clockid_t sampler_clock;

	is_reading = has_argument(argc, argv, "reading");
	if (!sampler || clock_getcpuclockid(sampler, &sampler_clock) != 0)
		errx(EXIT_FAILURE, "run this under qprof record");
	if (sem_init(&end, 0, 0) != 0 || pipe(end_pipe) != 0)
		err(EXIT_FAILURE, "pipe");

	struct team team = team_start(others, take_part);

	work_until(now_s() + SETTLING_S);

	double start_s = now_s();
	double cpu_s = clock_s(sampler_clock);
	double reads = process_figure(sampler, "io", "syscr:");

	work_until(start_s + length_s);
	report("sampler_reads", process_figure(sampler, "io", "syscr:") - reads);
	report("sampler_cpu_s", clock_s(sampler_clock) - cpu_s);
	report_elapsed(start_s);
	is_over = true;
	close(end_pipe[1]);
	for (int i = 0; i < others; i++)
		sem_post(&end);
	team_join(team);
	return EXIT_SUCCESS;
}
