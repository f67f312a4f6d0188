/* Threads sleep in read() for long. Then some work, one after another. Prints their CPU time. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define THREADS 64
#define RISERS 6
#define WORK_S 0.05

static int alarms[2], receipts[2];

static double cpu_s(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void work(void)
{
	while (cpu_s() < WORK_S)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static void *sleep_then_work(void *unused)
{
	char byte;

	if (read(alarms[0], &byte, 1) != 1)
		return unused;
	work();
	if (write(receipts[1], &byte, 1) == 1)
		pause();
	return unused;
}

int main(void)
{
	char byte = 0;
	pthread_t thread;

	if (pipe(alarms) != 0 || pipe(receipts) != 0)
		return 1;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, sleep_then_work, NULL);
	usleep(600000);
	for (int i = 0; i < RISERS; i++) {
		if (write(alarms[1], &byte, 1) != 1 || read(receipts[0], &byte, 1) != 1)
			return 1;
	}
	printf("%f\n", RISERS * WORK_S);
	return 0;
}
