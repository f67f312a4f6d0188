#include "dump/compare/compare.h"

#include "dump/subject.h"
#include "dump/summary/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_INTERVAL_S 0.2

const struct comparison *comparison_choose(const struct options *options)
{
	if (options->diff)
		return &diff_comparison;
	if (options->scaling)
		return &scaling_comparison;
	return options->paths.count > 1 ? &merge_comparison : NULL;
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

/* A filter may fit all of many profiles but one. */
static void name_profile(struct problem *problem, const char *path)
{
	struct problem cause = *problem;

	if (strstr(cause.text, path))
		return;
	*problem = (struct problem){0};
	problem_set(problem, "%s: %s", path, cause.text);
}

bool profiles_visit(const struct options *options, profile_visitor *visit, void *context,
		    struct problem *problem)
{
	double shown_s = now_s();
	int width = 0;

	for (size_t i = 0; i < options->paths.count; i++) {
		struct subject subject;

		if (now_s() - shown_s > PROGRESS_INTERVAL_S && isatty(STDERR_FILENO)) {
			width = fprintf(stderr, "\rReading profile %zu of %zu", i + 1,
					options->paths.count);
			shown_s = now_s();
		}
		if (!subject_open(&subject, options->paths.items[i], options, problem)) {
			name_profile(problem, options->paths.items[i]);
			break;
		}
		visit(subject.analysis, context);
		subject_close(&subject);
	}
	if (width > 0)
		fprintf(stderr, "\r%*s\r", width, "");
	return !problem->found;
}

json_t *figure_json(double value)
{
	/* Adding 0 turns -0 into 0. */
	return summary_number(round(value * NS_PER_S) / NS_PER_S + 0.0);
}

struct ranked_row {
	double size;
	json_t *row;
};

json_t *rank_rows(json_t *rows, const char *key)
{
	VECTOR(struct ranked_row) ranked = {0};
	size_t index;
	json_t *row;

	json_array_foreach (rows, index, row)
		VECTOR_PUSH(&ranked, {fmax(0, fabs(number_at(row, key))), json_incref(row)});
	RANK_BY(&ranked, size);
	json_array_clear(rows);
	FOR_EACH (each, &ranked)
		json_array_append_new(rows, each->row);
	free(ranked.items);
	return rows;
}

json_t *figure_row(const struct figure *figure)
{
	json_t *row = json_pack("{ss}", "name", figure->name);

	json_object_update(row, figure->details);
	return row;
}

json_t *findings_describe(const struct pool *pool)
{
	json_t *rows = json_array();

	FOR_EACH (figure, &pool->tables[MEASURE_SAVED].figures) {
		json_t *row = json_copy(figure->details);

		json_object_set_new(
			row, "predicted_speedup",
			figure_json(speedup_of(pool_spread(pool, MEASURE_SAVED, figure->name))));
		json_object_set_new(row, "profiles", json_integer((json_int_t)figure->profiles));
		json_array_append_new(rows, row);
	}
	return rank_rows(rows, "predicted_speedup");
}
