/* Two stages, a lock, a trigger and events. Prints how many page faults touch_pages() had. */
#include <pthread.h>
#include <qprof.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function))
#define MAPPED_BYTES (4 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned sink;
static char text[1 << 20];

static UNSEEN long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static KEEP void burn(long ms)
{
	/* Reading the clock often would let the kernel switch threads between the ticks. */
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		for (int i = 0; i < 5000000; i++)
			sink++;
}

static KEEP void prepare(void)
{
	/* clang-format off */
	for (long end = cpu_ms() + 60; cpu_ms() < end;)
		for (int i = 0; i < 100000; i++) sink++; /* own loop */
	/* clang-format on */
	for (long end = cpu_ms() + 60; cpu_ms() < end;)
		sink += memchr(text, 1 + (int)(sink & 1), sizeof(text)) != NULL; /* library call */
}

static UNSEEN long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

static KEEP long touch_pages(void)
{
	long before = faults();

	for (long end = cpu_ms() + 80; cpu_ms() < end;) {
		volatile char *pages = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		madvise((void *)pages, MAPPED_BYTES, MADV_NOHUGEPAGE);
		for (long at = 0; at < MAPPED_BYTES; at += 4096) {
			pages[at] = 1;
			for (int i = 0; i < 1000; i++)
				sink++;
		}
		munmap((void *)pages, MAPPED_BYTES);
	}
	return faults() - before;
}

static KEEP void *queue_up(void *unused)
{
	qprof_name_thread("queuer");
	qprof_count("requests", 7);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	burn(80);
	sink++;
	return unused;
}

static KEEP void dawdle(void)
{
	burn(80);
	qprof_trigger();
	sink++;
}

int main(void)
{
	pthread_t thread;

	sink += nice(1);
	qprof_stage("prepare");
	prepare();
	printf("%ld\n", touch_pages());
	qprof_stage("serve");
	pthread_mutex_lock(&lock);
	pthread_create(&thread, NULL, queue_up, NULL);
	dawdle();
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
	return 0;
}
