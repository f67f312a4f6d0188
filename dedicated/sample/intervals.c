#include "dedicated/sample/intervals.h"

#include "dedicated/sample/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#define MAX_INTERVALS 4096
#define MAX_INTERVAL_CPUS (1U << 16)

void intervals_start(struct intervals *intervals, struct facts *facts)
{
	*intervals = (struct intervals){.facts = facts, .cpu_count = get_nprocs_conf()};
	for (size_t i = 0; i < facts->timed_cpus; i++)
		intervals->cpu_count =
			MAX(intervals->cpu_count, (size_t)facts->allowed_cpus.items[i] + 1);
	intervals->cpu_times_fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
	intervals->cpu_times = xcalloc(intervals->cpu_count, sizeof(*intervals->cpu_times));
	procfs_read_cpu_times(intervals->cpu_times_fd, intervals->cpu_times, intervals->cpu_count);
}

static uint64_t increase(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}

static void merge_into(struct facts *facts, size_t to, size_t from)
{
	struct interval *sum = &facts->intervals.items[to];
	const struct interval *part = &facts->intervals.items[from];

	sum->end_ns = part->end_ns;
	sum->overhead_ns += part->overhead_ns;
	sum->spare_ns += part->spare_ns;
	sum->throttling.periods += part->throttling.periods;
	sum->throttling.throttled_periods += part->throttling.throttled_periods;
	sum->throttling.throttled_ns += part->throttling.throttled_ns;
	for (size_t cpu = 0; cpu < facts->timed_cpus; cpu++) {
		for (int kind = 0; kind < CPU_TIME_COUNT; kind++)
			facts->interval_cpus.items[to * facts->timed_cpus + cpu].ns[kind] +=
				facts->interval_cpus.items[from * facts->timed_cpus + cpu].ns[kind];
	}
}

/* Merges neighbours from `first` on until each lasts at least `length_ns`. */
static void coarsen(struct facts *facts, size_t first, uint64_t length_ns)
{
	size_t cpus = facts->timed_cpus;
	size_t last = first;

	for (size_t next = first + 1; next < facts->intervals.count; next++) {
		uint64_t start_ns =
			last ? facts->intervals.items[last - 1].end_ns : facts->start_ns;

		if (facts->intervals.items[last].end_ns - start_ns < length_ns) {
			merge_into(facts, last, next);
			continue;
		}
		facts->intervals.items[++last] = facts->intervals.items[next];
		memmove(&facts->interval_cpus.items[last * cpus],
			&facts->interval_cpus.items[next * cpus], cpus * sizeof(struct cpu_times));
	}
	facts->intervals.count = last + 1;
	facts->interval_cpus.count = facts->intervals.count * cpus;
}

/* Returns each CPU's times since the last call, to be freed. */
static struct cpu_times *read_spent(struct intervals *intervals)
{
	struct cpu_times *now = intervals->cpu_times;
	struct cpu_times *spent = xmemdup(now, intervals->cpu_count, sizeof(*now));

	procfs_read_cpu_times(intervals->cpu_times_fd, now, intervals->cpu_count);
	for (size_t cpu = 0; cpu < intervals->cpu_count; cpu++) {
		for (int kind = 0; kind < CPU_TIME_COUNT; kind++)
			spent[cpu].ns[kind] = increase(spent[cpu].ns[kind], now[cpu].ns[kind]);
	}
	return spent;
}

/* Returns the idle time of all the others. */
static uint64_t add_cpu_times(struct intervals *intervals, uint64_t length_ns)
{
	struct facts *facts = intervals->facts;
	struct cpu_times *spent = read_spent(intervals);
	uint64_t spare_ns = 0;
	uint64_t idle_ns = 0;

	for (size_t i = 0; i < facts->allowed_cpus.count; i++) {
		size_t cpu = facts->allowed_cpus.items[i];

		if (i < facts->timed_cpus)
			VECTOR_PUSH(&facts->interval_cpus, spent[cpu]);
		if (cpu >= intervals->cpu_count)
			continue;
		idle_ns += spent[cpu].ns[CPU_IDLE];
		spent[cpu].ns[CPU_IDLE] = 0;
	}
	intervals->idle_cpus = (intervals->idle_cpus + (double)idle_ns / (double)length_ns) / 2;
	for (size_t cpu = 0; cpu < intervals->cpu_count; cpu++) {
		if (!intervals->reserved || !hwloc_bitmap_isset(intervals->reserved, cpu))
			spare_ns += spent[cpu].ns[CPU_IDLE];
	}
	free(spent);
	return spare_ns;
}

void intervals_add(struct intervals *intervals, uint64_t until_ns, struct throttling throttling)
{
	struct facts *facts = intervals->facts;
	uint64_t since_ns = facts->intervals.count
				    ? facts->intervals.items[facts->intervals.count - 1].end_ns
				    : facts->start_ns;
	uint64_t spare_ns = add_cpu_times(intervals, MAX(1, increase(since_ns, until_ns)));

	VECTOR_PUSH(&facts->intervals, {until_ns, intervals->overhead_ns, throttling, spare_ns});
	intervals->overhead_ns = 0;
	if (facts->intervals.count > 1)
		coarsen(facts, facts->intervals.count - 2, intervals->length_ns);
	if (facts->intervals.count >= MAX_INTERVALS ||
	    facts->interval_cpus.count >= MAX_INTERVAL_CPUS) {
		intervals->length_ns =
			3 * (until_ns - facts->start_ns) / facts->intervals.count / 2;
		coarsen(facts, 0, intervals->length_ns);
	}
}
