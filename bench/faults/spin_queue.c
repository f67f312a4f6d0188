/*
 * Threads take a lock over and over to see whether the first has queued a page. Fixed: they take
 * over some of its work.
 */
#include "bench/faults/fault.h"

#define PAGES 50

static struct {
	pthread_mutex_t lock;
	int pages;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

static NOT_INLINED void lay_out_page(void)
{
	COMPUTE(fixed ? 4000 + 14000 / cpus : 18000);
}

static NOT_INLINED void print_page(void)
{
	COMPUTE(fixed ? 4000 + 14000 / cpus : 4000);
}

static NOT_INLINED int count_pages(void)
{
	pthread_mutex_lock(&queue.lock);

	int pages = queue.pages;

	pthread_mutex_unlock(&queue.lock);
	return pages;
}

static void *print_pages(void *unused)
{
	for (int page = 0; page < PAGES; page++) {
		while (count_pages() <= page)
			continue;
		print_page();
	}
	return unused;
}

static void run(void)
{
	struct team team = team_start(cpus - 1, print_pages);

	for (int page = 0; page < PAGES; page++) {
		lay_out_page();
		pthread_mutex_lock(&queue.lock);
		queue.pages++;
		pthread_mutex_unlock(&queue.lock);
	}
	team_join(team);
}
