/* Several ranks or repeated runs in one report: means, and the spread around them. */
#include "dump/compare/compare.h"
#include "dump/compare/text.h"
#include "dump/export/export.h"

#include <stdlib.h>

struct merge {
	struct pool pool;
	json_t *profiles;
	char *command; /* of the first */
	bool complete;
};

static void add_profile(const struct analysis *analysis, void *context)
{
	const struct profile *profile = analysis->profile;
	struct merge *merge = context;
	json_t *rank = profile->run.rank < 0 ? json_null() : json_integer(profile->run.rank);

	pool_add(&merge->pool, analysis);
	merge->complete &= profile->run.end == END_EXIT || profile->run.end == END_DETACHED;
	if (!merge->command)
		merge->command = command_line(profile);
	/* clang-format off */
	json_array_append_new(merge->profiles, json_pack("{ss so ss so so so so}",
		"profile", profile->path,
		"rank", rank,
		"host", profile->run.host,
		"cpus", figure_json(analysis->cpus),
		"wall_s", figure_json(analysis_wall_ns(analysis) / NS_PER_S),
		"busy_s", figure_json(analysis->ledger.busy_ns / NS_PER_S),
		"effective_parallelism", figure_json(mean_effective(&analysis->weights.run))));
	/* clang-format on */
}

static json_t *describe_spread(struct spread spread)
{
	/* clang-format off */
	return json_pack("{so so so so sI}",
			 "mean", figure_json(spread.mean),
			 "min", figure_json(spread.min),
			 "max", figure_json(spread.max),
			 "deviation", figure_json(spread.deviation),
			 "highest", (json_int_t)spread.highest);
	/* clang-format on */
}

/* Sets a key to the mean, and the same key of `spreads` to the spread. */
static void set_figure(json_t *means, json_t *spreads, const char *key, struct spread spread)
{
	json_object_set_new(means, key, figure_json(spread.mean));
	json_object_set_new(spreads, key, describe_spread(spread));
}

/* A row for each name of the first measure, with the measures up to the last. */
static json_t *describe_table(const struct pool *pool, enum measure first, enum measure last)
{
	json_t *rows = json_array();

	FOR_EACH (figure, &pool->tables[first].figures) {
		json_t *row = figure_row(figure);
		json_t *spreads = json_object();

		for (enum measure measure = first; measure <= last; measure++)
			set_figure(row, spreads, measure_key(measure),
				   pool_spread(pool, measure, figure->name));
		json_object_set_new(row, "spread", spreads);
		json_array_append_new(rows, row);
	}
	return rank_rows(rows, measure_key(first));
}

static void describe_run(const struct pool *pool, json_t *report)
{
	json_t *spreads = json_object();
	json_t *ledger = json_object();
	json_t *lost = json_object();
	json_t *lost_spreads = json_object();

	for (enum measure measure = 0; measure < RUN_MEASURES; measure++)
		set_figure(measure < MEASURE_CAPACITY ? report : ledger, spreads,
			   measure_key(measure), pool_spread(pool, measure, ""));
	FOR_EACH (cause, &pool->tables[MEASURE_LOST].figures)
		set_figure(lost, lost_spreads, cause->name,
			   pool_spread(pool, MEASURE_LOST, cause->name));
	json_object_set_new(ledger, "lost_s", lost);
	json_object_set_new(spreads, "lost_s", lost_spreads);
	json_object_set_new(report, "ledger", ledger);
	json_object_set_new(report, "spread", spreads);
}

/* The function that makes up most of the busiest profile's excess over the mean, or NULL. */
static const char *uneven_function(const struct pool *pool, struct spread busy)
{
	double largest_s = (busy.max - busy.mean) / 2;
	const char *name = NULL;

	FOR_EACH (function, &pool->tables[MEASURE_SELF_BUSY].figures) {
		struct spread own = pool_spread(pool, MEASURE_SELF_BUSY, function->name);

		if (own.highest == busy.highest && own.max - own.mean > largest_s) {
			largest_s = own.max - own.mean;
			name = function->name;
		}
	}
	return name;
}

static json_t *describe_merge(const struct merge *merge)
{
	const struct pool *pool = &merge->pool;
	struct spread busy = pool_spread(pool, MEASURE_BUSY, "");
	json_t *warnings = json_array();
	json_t *report = json_pack("{ss sb so ss?}", "command", merge->command, "complete",
				   merge->complete, "imbalance", figure_json(busy.max / busy.mean),
				   "imbalance_function", uneven_function(pool, busy));

	describe_run(pool, report);
	pool_list_warnings(pool, warnings);
	/* clang-format off */
	json_object_update_new(report, json_pack("{so so so so sO}",
		"findings", findings_describe(pool),
		"functions", describe_table(pool, MEASURE_SELF_NORMALIZED, MEASURE_SELF_BUSY),
		"objects", describe_table(pool, MEASURE_WAIT, MEASURE_WAIT),
		"warnings", warnings,
		"profiles", merge->profiles));
	/* clang-format on */
	return report;
}

static json_t *merge_build(const struct options *options, struct problem *problem)
{
	struct merge merge = {.profiles = json_array(), .complete = true};
	json_t *report = NULL;

	if (profiles_visit(options, add_profile, &merge, problem))
		report = describe_merge(&merge);
	pool_free(&merge.pool);
	json_decref(merge.profiles);
	free(merge.command);
	return report;
}

const struct comparison merge_comparison = {"merging", merge_build, merge_print};
