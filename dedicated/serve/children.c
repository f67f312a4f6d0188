#include "dedicated/serve/children.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/tasks.h"
#include "lib/common/lease.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define SHORTEST_PAUSE_NS (20 * NS_PER_MS)
/* Each look preempts a busy server, so they grow rarer while it starts no children. */
#define LONGEST_QUIET_PAUSE_NS (100 * NS_PER_MS)
#define QUIET_PER_PAUSE 8
/* Which keeps the search to 0.1% of a CPU. */
#define PAUSE_PER_COST 1000

static long read_last_pid(void)
{
	FILE *file = fopen("/proc/loadavg", "re");
	char line[128];
	const char *last = file && fgets(line, sizeof(line), file) ? strrchr(line, ' ') : NULL;

	if (file)
		fclose(file);
	return last ? strtol(last, NULL, 10) : -1;
}

static void add_children(tid_list *processes, pid_t pid, pid_t tid)
{
	int fd = procfs_open_task(pid, tid, "children");
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *word = NULL;
	size_t bytes = 0;

	while (file && getdelim(&word, &bytes, ' ', file) > 0)
		VECTOR_PUSH(processes, (pid_t)strtol(word, NULL, 10));
	free(word);
	if (file)
		fclose(file);
}

static void list_children(struct recording *recording, pid_t pid, tid_list *processes)
{
	tid_list threads = {0};

	pthread_mutex_lock(&recording->lock);

	const struct image *image = recording_find_image(recording, pid);
	bool is_outside = image && !image->source->is_inside;

	for (size_t i = 0; is_outside && i < image->stray_tasks.count; i++)
		VECTOR_PUSH(&threads, image->stray_tasks.items[i]->tid);
	pthread_mutex_unlock(&recording->lock);
	for (size_t i = 0; i < threads.count; i++)
		add_children(processes, pid, threads.items[i]);
	free(threads.items);
}

static bool has_outside_source(struct recording *recording)
{
	bool is_found = false;

	pthread_mutex_lock(&recording->lock);
	for (size_t i = 0; i < recording->images.count; i++)
		is_found |= !recording->images.items[i]->source->is_inside;
	pthread_mutex_unlock(&recording->lock);
	return is_found;
}

/* Those that it adds are searched in their turn. Returns the time that adding them took. */
static uint64_t search_all(struct watch *watch)
{
	tid_list children = {0};
	uint64_t adding_ns = 0;

	for (size_t i = 0; i < watch->processes.count; i++) {
		children.count = 0;
		list_children(watch->recording, watch->processes.items[i].pid, &children);
		for (size_t k = 0; k < children.count; k++) {
			pid_t child = children.items[k];

			if (child == getpid() || watch_has(watch, child) ||
			    !process_is_alive(child))
				continue;
			adding_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
			watch_add_image(watch, child, -1);
			adding_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
		}
	}
	free(children.items);
	return adding_ns;
}

void children_follow(struct child_search *search, struct watch *watch, uint64_t time_ns)
{
	if (time_ns < search->look_ns)
		return;
	search->look_ns = 0;
	if (!proc_shows_own_pids() || !has_outside_source(watch->recording))
		return;

	uint64_t begin_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	long last_pid = read_last_pid();
	uint64_t adding_ns = last_pid != search->last_pid || last_pid < 0 ? search_all(watch) : 0;
	uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - begin_ns - adding_ns;

	if (adding_ns || !search->quiet_since_ns || !watch->recording->facts.is_attached)
		search->quiet_since_ns = time_ns;

	uint64_t pause_ns =
		MIN((time_ns - search->quiet_since_ns) / QUIET_PER_PAUSE, LONGEST_QUIET_PAUSE_NS);

	search->last_pid = last_pid;
	search->look_ns = time_ns + MAX(MAX(SHORTEST_PAUSE_NS, pause_ns), PAUSE_PER_COST * cost_ns);
}
