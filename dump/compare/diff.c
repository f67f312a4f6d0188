/* --diff: what changed from one profile to another. */
#include "dump/compare/compare.h"
#include "dump/compare/text.h"

#include <math.h>

/* A smaller change, as a share of the longer run, is left out even if it is exact. */
#define MIN_CHANGE_SHARE 0.01

struct diff {
	struct pool before, after;
	json_t *paths;
};

static void add_profile(const struct analysis *analysis, void *context)
{
	struct diff *diff = context;

	pool_add(diff->before.profiles ? &diff->after : &diff->before, analysis);
	json_array_append_new(diff->paths, json_string(analysis->profile->path));
}

static json_t *describe_run(const struct diff *diff, const struct pool *pool)
{
	json_t *run =
		json_pack("{sO}", "profile", json_array_get(diff->paths, pool == &diff->after));

	for (enum measure measure = 0; measure < RUN_MEASURES; measure++)
		json_object_set_new(run, measure_key(measure),
				    figure_json(pool_mean(pool, measure)));
	return run;
}

typedef json_t *change_describer(const struct diff *diff, enum measure measure,
				 const struct figure *figure);

/* NULL if the change says nothing. */
static json_t *describe_time(const struct diff *diff, enum measure measure,
			     const struct figure *figure)
{
	enum measure whole = measure == MEASURE_LOST ? MEASURE_CAPACITY : MEASURE_WALL;
	double least = MIN_CHANGE_SHARE *
		       fmax(pool_mean(&diff->before, whole), pool_mean(&diff->after, whole));
	struct spread before = pool_spread(&diff->before, measure, figure->name);
	struct spread after = pool_spread(&diff->after, measure, figure->name);
	double error = hypot(before.error, after.error);

	if (fabs(after.mean - before.mean) <= fmax(error, least))
		return NULL;
	json_t *row = figure_row(figure);

	json_object_update_new(row, json_pack("{so so so so}", "before_s", figure_json(before.mean),
					      "after_s", figure_json(after.mean), "change_s",
					      figure_json(after.mean - before.mean), "error_s",
					      figure_json(error)));
	return row;
}

static json_t *describe_finding(const struct diff *diff, enum measure measure,
				const struct figure *figure)
{
	double before = 1 + pool_spread(&diff->before, measure, figure->name).mean;
	double after = 1 + pool_spread(&diff->after, measure, figure->name).mean;

	if (fmax(before, after) < NOTABLE_SPEEDUP)
		return NULL;
	json_t *row = json_copy(figure->details);

	json_object_update_new(row, json_pack("{so so so}", "before_speedup", figure_json(before),
					      "after_speedup", figure_json(after), "change",
					      figure_json(after - before)));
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

static json_t *describe_diff(const struct diff *diff)
{
	json_t *warnings = json_array();

	pool_list_warnings(&diff->before, warnings);
	pool_list_warnings(&diff->after, warnings);
	/* clang-format off */
	return json_pack("{so so so so so so so so}",
		"speedup", figure_json(pool_mean(&diff->before, MEASURE_WALL) /
				       pool_mean(&diff->after, MEASURE_WALL)),
		"before", describe_run(diff, &diff->before),
		"after", describe_run(diff, &diff->after),
		"findings", list_changes(diff, MEASURE_GAIN, describe_finding, "change"),
		"lost", list_changes(diff, MEASURE_LOST, describe_time, "change_s"),
		"functions", list_changes(diff, MEASURE_SELF_NORMALIZED, describe_time, "change_s"),
		"objects", list_changes(diff, MEASURE_WAIT, describe_time, "change_s"),
		"warnings", warnings);
	/* clang-format on */
}

static json_t *diff_build(const struct options *options, struct problem *problem)
{
	struct diff diff = {{.across_builds = true}, {.across_builds = true}, json_array()};
	json_t *report = NULL;

	if (profiles_visit(options, add_profile, &diff, problem))
		report = describe_diff(&diff);
	pool_free(&diff.before);
	pool_free(&diff.after);
	json_decref(diff.paths);
	return report;
}

const struct comparison diff_comparison = {"--diff", diff_build, diff_print};
