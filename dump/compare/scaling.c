/*
 * --scaling: the speed-up at each thread count, and what the rest of the ideal went to.
 *
 * Capacity is busy plus lost time, so with P CPUs and wall time T, against a base of P0 and T0:
 *
 *	P / P0 - T0 / T = (P T - P0 T0) / (P0 T) = (extra busy + extra lost) / (P0 T)
 *
 * The causes' parts therefore add up to the gap exactly.
 */
#include "dump/compare/compare.h"
#include "dump/compare/text.h"

#include <math.h>
#include <stdlib.h>

/* A function grows if by this share of its own time, and by this share of all busy time. */
#define MIN_GROWTH 0.1
#define MIN_GROWTH_OF_ALL 0.01

/* The runs at one count. */
struct point {
	int32_t count;
	bool scaled;  /* by --scale; else the count is that of the CPUs */
	json_t *path; /* of the first */
	struct pool pool;
};

typedef VECTOR(struct point) point_list;

static void add_profile(const struct analysis *analysis, void *context)
{
	const struct profile *profile = analysis->profile;
	int32_t count = profile->run.scale > 0 ? profile->run.scale
					       : (int32_t)profile->machine.allowed.count;
	bool scaled = profile->run.scale > 0;
	point_list *points = context;
	size_t index = 0;

	while (index < points->count &&
	       (points->items[index].count != count || points->items[index].scaled != scaled))
		index++;
	if (index == points->count)
		VECTOR_PUSH(points,
			    {.count = count, .scaled = scaled, .path = json_string(profile->path)});
	struct pool *pool = &points->items[index].pool;

	/* All the runs that will be compared should be of one program. */
	FOR_EACH (other, points)
		if (!pool->program && other->pool.program && other->scaled == scaled)
			pool->program = xstrdup(other->pool.program);
	pool_add(pool, analysis);
}

static void point_free(struct point *point)
{
	pool_free(&point->pool);
	json_decref(point->path);
}

/* profile*.json also matches a plain profile.json, whose thread count is anyone's guess. */
static void drop_unscaled(point_list *points, json_t *warnings)
{
	bool any_scaled = false;
	size_t kept = 0;

	FOR_EACH (point, points)
		any_scaled |= point->scaled;
	FOR_EACH (point, points) {
		if (point->scaled || !any_scaled) {
			points->items[kept++] = *point;
			continue;
		}
		json_array_append_new(warnings,
				      json_pack("{ss ss sO sI}", "code", "not_scaled", "message",
						"Left out, as it was recorded without --scale.",
						"profile", point->path, "profiles",
						(json_int_t)point->pool.profiles));
		point_free(point);
	}
	points->count = kept;
}

static int compare_counts(const void *left, const void *right)
{
	return ((const struct point *)left)->count - ((const struct point *)right)->count;
}

static double mean_cpus(const struct pool *pool)
{
	return pool_mean(pool, MEASURE_CAPACITY) / pool_mean(pool, MEASURE_WALL);
}

static double growth(const struct pool *base, const struct pool *pool, enum measure measure,
		     const char *name)
{
	return pool_spread(pool, measure, name).mean - pool_spread(base, measure, name).mean;
}

static json_t *describe_gap(const struct pool *base, const struct pool *pool)
{
	double unit_s = mean_cpus(base) * pool_mean(pool, MEASURE_WALL);
	json_t *gap = json_pack("{so}", MORE_BUSY_TIME,
				figure_json(growth(base, pool, MEASURE_BUSY, "") / unit_s));

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		json_object_set_new(
			gap, cause_name(cause),
			figure_json(growth(base, pool, MEASURE_LOST, cause_name(cause)) / unit_s));
	return gap;
}

static json_t *describe_point(const struct pool *base, const struct point *point)
{
	const struct pool *pool = &point->pool;
	double speedup = pool_mean(base, MEASURE_WALL) / pool_mean(pool, MEASURE_WALL);
	double ideal = mean_cpus(pool) / mean_cpus(base);
	/* clang-format off */
	json_t *row = json_pack("{si sI so so so so}",
				"count", point->count,
				"profiles", (json_int_t)pool->profiles,
				"speedup", figure_json(speedup),
				"ideal_speedup", figure_json(ideal),
				"efficiency", figure_json(speedup / ideal),
				"lost_speedup", describe_gap(base, pool));
	/* clang-format on */

	for (enum measure measure = 0; measure < RUN_MEASURES; measure++)
		json_object_set_new(row, measure_key(measure),
				    figure_json(pool_mean(pool, measure)));
	return row;
}

/* NULL unless the function is busier at the highest count than at the lowest. */
static json_t *describe_growth(const point_list *points, const struct figure *function)
{
	const struct pool *top = &points->items[points->count - 1].pool;
	struct spread first =
		pool_spread(&points->items[0].pool, MEASURE_SELF_BUSY, function->name);
	struct spread last = pool_spread(top, MEASURE_SELF_BUSY, function->name);
	double least =
		fmax(MIN_GROWTH * first.mean, MIN_GROWTH_OF_ALL * pool_mean(top, MEASURE_BUSY));

	if (last.mean - first.mean <= fmax(least, chance_difference(first, last)))
		return NULL;
	json_t *times = json_array();

	FOR_EACH (point, points)
		json_array_append_new(
			times,
			figure_json(
				pool_spread(&point->pool, MEASURE_SELF_BUSY, function->name).mean));
	return json_pack("{ss so so so}", "name", function->name, "self_busy_s", times, "growth_s",
			 figure_json(last.mean - first.mean), "growth",
			 figure_json(last.mean / first.mean));
}

/* Waste is no part of busy time, so what busy time gains has a cause that no one profile shows. */
static bool is_limited_unseen(const json_t *run, const struct pool *base, const struct pool *top)
{
	const json_t *gap = json_object_get(run, "lost_speedup");
	struct spread first = pool_spread(base, MEASURE_BUSY, "");
	struct spread last = pool_spread(top, MEASURE_BUSY, "");

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (number_at(gap, cause_name(cause)) > number_at(gap, MORE_BUSY_TIME))
			return false;
	return last.mean - first.mean >
	       fmax(MIN_GROWTH * first.mean, chance_difference(first, last));
}

static json_t *describe_scaling(const point_list *points, json_t *warnings)
{
	const struct pool *top = &points->items[points->count - 1].pool;
	const struct pool *base = &points->items[0].pool;
	double busy_growth = pool_mean(top, MEASURE_BUSY) / pool_mean(base, MEASURE_BUSY);
	json_t *runs = json_array();
	json_t *functions = json_array();

	FOR_EACH (point, points) {
		json_array_append_new(runs, describe_point(base, point));
		pool_list_warnings(&point->pool, warnings);
	}
	FOR_EACH (function, &top->tables[MEASURE_SELF_BUSY].figures)
		json_array_append_new(functions, describe_growth(points, function));
	const json_t *last = json_array_get(runs, points->count - 1);

	/* clang-format off */
	return json_pack("{sO sO so sb so so so sO}",
			 "speedup", json_object_get(last, "speedup"),
			 "efficiency", json_object_get(last, "efficiency"),
			 "busy_growth", figure_json(busy_growth),
			 "unseen_limit", is_limited_unseen(last, base, top),
			 "runs", runs,
			 "functions", rank_rows(functions, "growth_s"),
			 "findings", findings_describe(top),
			 "warnings", warnings);
	/* clang-format on */
}

static json_t *scaling_build(const struct options *options, struct problem *problem)
{
	point_list points = {0};
	json_t *report = NULL;
	json_t *warnings = json_array();

	profiles_visit(options, add_profile, &points, problem);
	drop_unscaled(&points, warnings);
	if (!problem->found && points.count < 2)
		problem_set(problem, "--scaling needs profiles at two or more thread counts; "
				     "record them with qprof record --scale 1,2,4");
	if (!problem->found && points.items) {
		qsort(points.items, points.count, sizeof(*points.items), compare_counts);
		report = describe_scaling(&points, warnings);
	}
	FOR_EACH (point, &points)
		point_free(point);
	free(points.items);
	json_decref(warnings);
	return report;
}

const struct comparison scaling_comparison = {"--scaling", scaling_build, scaling_print};
