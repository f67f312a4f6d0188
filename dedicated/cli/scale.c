#include "dedicated/cli/scale.h"

#include "dedicated/cli/commands.h"
#include "dedicated/cli/launch.h"
#include "dedicated/placement/placement.h"
#include "dedicated/serve/settings.h"
#include "dedicated/serve/shell.h"
#include "dedicated/write/output.h"
#include "lib/common/memory.h"
#include "lib/contract/basics.h"
#include "lib/contract/session.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_RUNS 64

static size_t parse_counts(const char *text, int *counts)
{
	char *copy = xstrdup(text);
	char *rest = copy;
	size_t runs = 0;

	for (const char *word; (word = strsep(&rest, ","));) {
		if (runs == MAX_RUNS || !parse_count(word, 1, MAX_CPUS, &counts[runs++]))
			errx(EXIT_USAGE, "--scale takes up to %d counts, such as 1,2,4,8, not '%s'",
			     MAX_RUNS, text);
	}
	free(copy);
	return runs;
}

static char *substitute(const char *argument, int count)
{
	const char *mark = strstr(argument, "{}");

	if (!mark)
		return xstrdup(argument);

	char *rest = substitute(mark + 2, count);
	char *whole = xasprintf("%.*s%d%s", (int)(mark - argument), argument, count, rest);

	free(rest);
	return whole;
}

/* One CPU of each core comes before any sibling, since a sibling adds less. Returns how many. */
static int keep_to_cpus(const struct placement *placement, int count)
{
	hwloc_bitmap_t chosen = hwloc_bitmap_alloc();

	for (int i = 0; i < count; i++) {
		int cpu = placement_free_cpu(placement, chosen, -1);

		for (int any = hwloc_bitmap_first(placement->program); cpu < 0 && any >= 0;
		     any = hwloc_bitmap_next(placement->program, any))
			cpu = hwloc_bitmap_isset(chosen, any) ? -1 : any;
		if (cpu >= 0)
			hwloc_bitmap_set(chosen, cpu);
	}
	if (hwloc_set_cpubind(placement->topology, chosen, HWLOC_CPUBIND_THREAD) != 0)
		err(EXIT_QPROF_FAILED, "--scale cannot set the CPU affinity");

	int cpus = hwloc_bitmap_weight(chosen);

	hwloc_bitmap_free(chosen);
	return cpus;
}

static int run_once(char **command, const char *output, int count, bool is_last, char **written)
{
	VECTOR(char *) arguments = {0};
	char *number = xasprintf("%d", count);

	for (char **word = command; *word; word++)
		VECTOR_PUSH(&arguments, substitute(*word, count));
	VECTOR_PUSH(&arguments, NULL);
	setenv("OMP_NUM_THREADS", number, 1);
	setenv("QPROF_OUTPUT", output, 1);

	int status = launch_program(
		&(struct launch_order){arguments.items, command[0], count, !is_last}, written);

	for (size_t i = 0; i < arguments.count; i++)
		free(arguments.items[i]);
	free(arguments.items);
	free(number);
	return status;
}

/* profile.4.json, then profile.4-2.json for a count that is given again. */
static char *output_of_run(const char *pattern, const int *counts, size_t run)
{
	int repeat = 1;
	char number[32];

	for (size_t i = 0; i < run; i++)
		repeat += counts[i] == counts[run];
	snprintf(number, sizeof(number), repeat > 1 ? ".%d-%d" : ".%d", counts[run], repeat);
	return path_with_tag(pattern, number);
}

static void announce_run(size_t run, size_t runs, int count, int cpus)
{
	warnx("run %zu of %zu: %d thread%s on %s%d CPU%s", run + 1, runs, count,
	      count > 1 ? "s" : "", cpus < count ? "only " : "", cpus, cpus > 1 ? "s" : "");
}

/* By name, since a wildcard would also match what earlier commands left. */
static void suggest_comparison(char **profiles, size_t runs)
{
	fputs("qprof: compare the runs with: qprof-dump --scaling", stderr);
	for (size_t run = 0; run < runs; run++) {
		char *word = shell_word(profiles[run]);

		fprintf(stderr, " %s", word);
		free(word);
	}
	fputc('\n', stderr);
}

int scale_run(const char *counts_text, char **command)
{
	int counts[MAX_RUNS];
	char *profiles[MAX_RUNS] = {0};
	size_t runs = parse_counts(counts_text, counts);
	off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	struct placement placement;
	struct settings settings;
	int status = 0;

	if (!settings_read(&settings) || !placement_init_here(&placement))
		exit(EXIT_QPROF_FAILED);

	char *pattern = xstrdup(settings.output);

	setenv("QPROF_QUIET", "1", 1);
	for (size_t run = 0; run < runs && status == 0; run++) {
		char *output = output_of_run(pattern, counts, run);
		int cpus = keep_to_cpus(&placement, counts[run]);

		if (!settings.quiet)
			announce_run(run, runs, counts[run], cpus);
		/* Each run gets the same input, if it is a file. */
		if (input_start >= 0)
			lseek(STDIN_FILENO, input_start, SEEK_SET);
		status = run_once(command, output, counts[run], run == runs - 1, &profiles[run]);
		free(output);
	}
	if (status != 0)
		warnx("a run failed, so no more runs were made");
	else if (!settings.quiet)
		suggest_comparison(profiles, runs);
	for (size_t run = 0; run < runs; run++)
		free(profiles[run]);
	free(pattern);
	placement_destroy(&placement);
	return status;
}
