/* --diff: what changed from one profile, or set of profiles, to another. */
#include "dump/compare/compare.h"
#include "dump/compare/text.h"
#include "dump/profile/utf8.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A smaller change, as a share of the longer run, is left out even if it is exact. */
#define MIN_CHANGE_SHARE 0.01
/* Likewise for the share of the run that fixing a finding would save. */
#define MIN_SAVING_CHANGE 0.04
/* Of a figure itself, unless repeated runs show how much the machine's speed varies. */
#define MIN_CHANGE_OF_ONE_RUN 0.1
/*
 * A wait is timed exactly, but is the difference between two threads' timings, and so varies
 * between equal runs far more than they do. These are shares of the run, and of the wait itself.
 */
#define MIN_WAIT_CHANGE_SHARE 0.05
#define MIN_WAIT_CHANGE 0.2
/* Runs of a fixed length still differ by this share, in starting and stopping. */
#define MAX_FIXED_LENGTH_CHANGE 0.05

struct diff {
	struct pool before, after;
	const string_list *paths;
	const double *work;
};

static void add_profile(const struct analysis *analysis, void *context)
{
	pool_add(context, analysis);
}

/* A word that names no file is a wildcard, for repeated runs or the ranks of a job. */
static bool read_side(struct pool *pool, const char *word, const struct options *options,
		      struct problem *problem)
{
	struct options side = *options;
	glob_t found = {0};

	side.paths = (string_list){0};
	if (access(word, F_OK) != 0 && glob(word, 0, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			VECTOR_PUSH(&side.paths, found.gl_pathv[i]);
	} else {
		VECTOR_PUSH(&side.paths, word);
	}
	profiles_visit(&side, add_profile, pool, problem);
	free(side.paths.items);
	globfree(&found);
	return !problem->found;
}

static json_t *describe_run(const struct diff *diff, const struct pool *pool)
{
	char *name = xstrdup(diff->paths->items[pool == &diff->after]);

	utf8_make_printable(name, strlen(name));
	json_t *run = json_pack("{ss sI}", "profile", name, "profiles", (json_int_t)pool->profiles);

	free(name);
	put(run, "work", figure_json(diff->work[pool == &diff->after] ?: NAN));
	for (enum measure measure = 0; measure < RUN_MEASURES; measure++)
		json_object_set_new(run, measure_key(measure),
				    figure_json(pool_mean(pool, measure)));
	return run;
}

typedef json_t *change_describer(const struct diff *diff, enum measure measure,
				 const struct figure *figure);

static bool is_repeated(const struct pool *pool)
{
	return pool->profiles > 1 && !pool->has_ranks;
}

static double least_change(const struct diff *diff, enum measure measure, double larger_s)
{
	enum measure whole = measure == MEASURE_LOST ? MEASURE_CAPACITY : MEASURE_WALL;
	double whole_s = fmax(pool_mean(&diff->before, whole), pool_mean(&diff->after, whole));

	if (measure == MEASURE_WAIT)
		return fmax(MIN_WAIT_CHANGE_SHARE * whole_s, MIN_WAIT_CHANGE * larger_s);
	if (is_repeated(&diff->before) && is_repeated(&diff->after))
		return MIN_CHANGE_SHARE * whole_s;
	return fmax(MIN_CHANGE_SHARE * whole_s, MIN_CHANGE_OF_ONE_RUN * larger_s);
}

/* NULL if the change says nothing. */
static json_t *describe_time(const struct diff *diff, enum measure measure,
			     const struct figure *figure)
{
	struct spread before = pool_spread(&diff->before, measure, figure->name);
	struct spread after = pool_spread(&diff->after, measure, figure->name);
	double error = chance_difference(before, after);
	double least = least_change(diff, measure, fmax(before.mean, after.mean));

	if (fabs(after.mean - before.mean) <= fmax(error, least))
		return NULL;
	json_t *row = figure_row(figure);

	json_object_update_new(row, json_pack("{so so so so}", "before_s", figure_json(before.mean),
					      "after_s", figure_json(after.mean), "change_s",
					      figure_json(after.mean - before.mean), "error_s",
					      figure_json(error)));
	return row;
}

/* NULL for one that never mattered, or that only crossed the line by chance. */
static const char *fate_of_finding(struct spread before, struct spread after)
{
	bool was_notable = speedup_of(before) >= NOTABLE_SPEEDUP;
	bool is_notable = speedup_of(after) >= NOTABLE_SPEEDUP;

	if (!was_notable && !is_notable)
		return NULL;
	if (fabs(after.mean - before.mean) <=
	    fmax(MIN_SAVING_CHANGE, chance_difference(before, after)))
		return was_notable && is_notable ? "same" : NULL;
	if (was_notable != is_notable)
		return is_notable ? "new" : "gone";
	return after.mean > before.mean ? "worse" : "better";
}

static json_t *describe_finding(const struct diff *diff, enum measure measure,
				const struct figure *figure)
{
	struct spread before = pool_spread(&diff->before, measure, figure->name);
	struct spread after = pool_spread(&diff->after, measure, figure->name);
	const char *fate = fate_of_finding(before, after);

	if (!fate)
		return NULL;
	json_t *row = json_copy(figure->details);

	json_object_update_new(row, json_pack("{ss so so so}", "fate", fate, "before_speedup",
					      figure_json(speedup_of(before)), "after_speedup",
					      figure_json(speedup_of(after)), "change",
					      figure_json(speedup_of(after) - speedup_of(before))));
	return row;
}

static json_t *list_changes(const struct diff *diff, enum measure measure,
			    change_describer *describe, const char *ranked_by)
{
	json_t *rows = json_array();

	/* Appending NULL does nothing. */
	FOR_EACH (figure, &diff->after.tables[measure].figures)
		json_array_append_new(rows, describe(diff, measure, figure));
	FOR_EACH (figure, &diff->before.tables[measure].figures)
		if (!pool_find(&diff->after, measure, figure->name))
			json_array_append_new(rows, describe(diff, measure, figure));
	return rank_rows(rows, ranked_by);
}

static bool differs(const struct diff *diff, enum measure measure, double least_share)
{
	struct spread before = pool_spread(&diff->before, measure, "");
	struct spread after = pool_spread(&diff->after, measure, "");
	double least = fmax(least_share * fmax(before.mean, after.mean),
			    MIN_CHANGE_SHARE * pool_mean(&diff->after, MEASURE_WALL));

	return fabs(after.mean - before.mean) > fmax(least, chance_difference(before, after));
}

/* Runs that are stopped by the clock take as long however much they get done. */
static const char *why_speed_is_unknown(const struct diff *diff)
{
	if (diff->work[0] > 0 || differs(diff, MEASURE_WALL, MAX_FIXED_LENGTH_CHANGE) ||
	    !differs(diff, MEASURE_BUSY, MIN_CHANGE_OF_ONE_RUN))
		return NULL;
	return "the runs are equally long but not equally busy, as runs of a fixed length are; "
	       "give the work that each did with --work A,B (1,1 if it is the same)";
}

static json_t *describe_diff(const struct diff *diff)
{
	struct spread before = pool_spread(&diff->before, MEASURE_WALL, "");
	struct spread after = pool_spread(&diff->after, MEASURE_WALL, "");
	json_t *warnings = json_array();
	const char *unknown = why_speed_is_unknown(diff);
	double work = diff->work[0] > 0 ? diff->work[1] / diff->work[0] : unknown ? NAN : 1;

	pool_list_warnings(&diff->before, warnings);
	pool_list_warnings(&diff->after, warnings);
	/* clang-format off */
	return json_pack("{so so ss? so so so so so so so}",
		"speedup", figure_json(work * before.mean / after.mean),
		"speedup_error", figure_json(work * chance_difference(before, after) / after.mean),
		"speedup_unknown", unknown,
		"before", describe_run(diff, &diff->before),
		"after", describe_run(diff, &diff->after),
		"findings", list_changes(diff, MEASURE_SAVED, describe_finding, "change"),
		"lost", list_changes(diff, MEASURE_LOST, describe_time, "change_s"),
		"functions", list_changes(diff, MEASURE_SELF_NORMALIZED, describe_time, "change_s"),
		"objects", list_changes(diff, MEASURE_WAIT, describe_time, "change_s"),
		"warnings", warnings);
	/* clang-format on */
}

static json_t *diff_build(const struct options *options, struct problem *problem)
{
	struct diff diff = {
		{.across_builds = true}, {.across_builds = true}, &options->paths, options->work};
	json_t *report = NULL;

	if (read_side(&diff.before, options->paths.items[0], options, problem) &&
	    read_side(&diff.after, options->paths.items[1], options, problem))
		report = describe_diff(&diff);
	pool_free(&diff.before);
	pool_free(&diff.after);
	return report;
}

const struct comparison diff_comparison = {"--diff", diff_build, diff_print};
