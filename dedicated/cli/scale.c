#include "dedicated/cli/scale.h"

#include "dedicated/cli/commands.h"
#include "dedicated/cli/launch.h"
#include "dedicated/cli/settings.h"
#include "dedicated/placement/placement.h"
#include "lib/common/memory.h"
#include "lib/contract/region.h"
#include "lib/contract/session.h"

#include <err.h>
#include <stdlib.h>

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

/* profile.json becomes profile.4.json. */
static char *numbered(const char *pattern, const char *number)
{
	size_t stem = strlen(pattern);

	if (stem > strlen(".json") && strcmp(pattern + stem - strlen(".json"), ".json") == 0)
		stem -= strlen(".json");
	return xasprintf("%.*s.%s%s", (int)stem, pattern, number, pattern + stem);
}

/* One CPU of each core comes before any sibling, since a sibling adds less. */
static void keep_to_cpus(const struct placement *placement, int count)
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
	if (hwloc_bitmap_weight(chosen) < count)
		warnx("only %d CPUs are available, so these %d threads will share them",
		      hwloc_bitmap_weight(chosen), count);
	hwloc_set_cpubind(placement->topology, chosen, HWLOC_CPUBIND_THREAD);
	hwloc_bitmap_free(chosen);
}

static int run_once(char **command, const char *pattern, int count)
{
	VECTOR(char *) arguments = {0};
	char *number = xasprintf("%d", count);
	char *output = numbered(pattern, number);

	for (; *command; command++)
		VECTOR_PUSH(&arguments, substitute(*command, count));
	VECTOR_PUSH(&arguments, NULL);
	setenv("OMP_NUM_THREADS", number, 1);
	setenv("QPROF_OUTPUT", output, 1);

	int status = launch_program(arguments.items, count);

	for (size_t i = 0; i < arguments.count; i++)
		free(arguments.items[i]);
	free(arguments.items);
	free(output);
	free(number);
	return status;
}

int scale_run(const char *counts_text, char **command)
{
	int counts[MAX_RUNS];
	size_t runs = parse_counts(counts_text, counts);
	struct placement placement;
	struct settings settings;
	int status = 0;

	if (!settings_read(&settings) || !placement_init_here(&placement))
		exit(EXIT_QPROF_FAILED);

	char *pattern = xstrdup(settings.output);

	setenv("QPROF_QUIET", "1", 1);
	for (size_t i = 0; i < runs && status == 0; i++) {
		if (!settings.quiet)
			warnx("run %zu of %zu: %d CPU%s", i + 1, runs, counts[i],
			      counts[i] > 1 ? "s" : "");
		keep_to_cpus(&placement, counts[i]);
		status = run_once(command, pattern, counts[i]);
	}

	char *all = numbered(pattern, "*");

	if (status != 0)
		warnx("the program failed, so no more runs were made");
	else if (!settings.quiet)
		warnx("compare the runs with: qprof-dump --scaling %s", all);
	free(all);
	free(pattern);
	placement_destroy(&placement);
	return status;
}
