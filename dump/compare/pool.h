/* The figures of one or more profiles, matched by name. The profiles themselves are not kept. */
#ifndef QPROF_DUMP_POOL_H
#define QPROF_DUMP_POOL_H

#include "dump/analysis/analysis.h"

#include <jansson.h>

/* Times are seconds, and the keys are those of the summary. */
#define MEASURES(X)                                                                                \
	/* Of the run, under the name "". */                                                       \
	X(MEASURE_WALL, "wall_s")                                                                  \
	X(MEASURE_CPUS, "cpus")                                                                    \
	X(MEASURE_EFFECTIVE, "effective_parallelism")                                              \
	X(MEASURE_NOMINAL, "nominal_parallelism")                                                  \
	X(MEASURE_CAPACITY, "capacity_s")                                                          \
	X(MEASURE_BUSY, "busy_s")                                                                  \
	/* Of each cause. */                                                                       \
	X(MEASURE_LOST, "lost_s")                                                                  \
	/* Of each function. */                                                                    \
	X(MEASURE_SELF_NORMALIZED, "self_normalized_s")                                            \
	X(MEASURE_SELF_BUSY, "self_busy_s")                                                        \
	/* Of each object, apart from joins and idle workers. */                                   \
	X(MEASURE_WAIT, "wait_s")                                                                  \
	/* Of each finding: the share of the run that fixing it would save. */                     \
	X(MEASURE_SAVED, "saved")                                                                  \
	/* Of each warning, by its code. */                                                        \
	X(MEASURE_WARNINGS, "warnings")

enum measure {
	MEASURES(PROFILE_ENUMERATOR) MEASURE_COUNT
};

#define RUN_MEASURES MEASURE_LOST

/* Further names are added up under "[other]". */
#define POOL_MAX_NAMES 100000

struct figure {
	char *name;
	json_t *details; /* an object that says more, from the profile where it was highest */
	/* Over the profiles that have it. */
	size_t profiles, highest;
	double sum, square_sum, min, max, square_error_sum;
	/* In the profile that is being added. */
	double value, square_error;
	json_t *new_details;
	bool touched;
};

struct figure_table {
	VECTOR(struct figure) figures;
	struct intern names;
	index_list touched;
};

/* All zeros, apart from the setting, is an empty pool. */
struct pool {
	bool across_builds; /* drops the line numbers from names, since an edit moves them */
	size_t profiles;
	char *program;  /* of the first profile, unless it was set before: others get a warning */
	int32_t scale;  /* of the first profile */
	bool has_ranks; /* whose differences are no error of measurement */
	struct figure_table tables[MEASURE_COUNT];
};

/* Over all the pool's profiles; one that lacks the figure counts as 0. */
struct spread {
	double mean, min, max, deviation;
	double error;   /* the 95% bound on the error of the mean */
	size_t highest; /* the profile that has the maximum, in order of addition */
};

/* Within a profile, things with one name are added up. */
void pool_add(struct pool *pool, const struct analysis *analysis);
void pool_free(struct pool *pool);

/* NULL if no profile has it. */
const struct figure *pool_find(const struct pool *pool, enum measure measure, const char *name);
struct spread pool_spread(const struct pool *pool, enum measure measure, const char *name);

static inline double pool_mean(const struct pool *pool, enum measure measure)
{
	return pool_spread(pool, measure, "").mean;
}

/* Of a mean share saved. A mean of the speed-ups would overstate what only some profiles gain. */
double speedup_of(struct spread saved);

/* How far two means can be apart by chance. Stricter than `error`, as many pairs are compared. */
double chance_difference(struct spread first, struct spread second);

/* Appends {code, message, profile, profiles} for each warning. */
void pool_list_warnings(const struct pool *pool, json_t *list);

const char *measure_key(enum measure measure);

#endif
