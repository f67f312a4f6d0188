/* Stacks as the model sees them: a thread's own calls of the program's functions. */
#ifndef QPROF_MODEL_PATHS_H
#define QPROF_MODEL_PATHS_H

#include "dump/profile/profile.h"

/* The path with no function, from which all others descend. */
#define ROOT_PATH 0

/* A recursive call returns to the path of the outer one. */
struct path {
	int32_t parent, function; /* none at the root */
	int32_t depth;
	int32_t creator;  /* of a start function: the path that first started a thread in it */
	bool called_back; /* by a library, as qsort calls a comparison */
};

struct paths {
	VECTOR(struct path) nodes; /* a parent comes before its children */
	int32_t *of_activity;
};

struct paths paths_build(const struct profile *profile);
void paths_free(struct paths *paths);

/* From a path outwards, without the root. */
#define FOR_EACH_CALLER(name, paths, path)                                                         \
	for (int32_t name = (path); (name) != ROOT_PATH; (name) = (paths)->nodes.items[name].parent)

/* The child of `ancestor` that leads to `path`; `ancestor` if they are one; else none. */
int32_t path_below(const struct paths *paths, int32_t ancestor, int32_t path);

/* Time on each path and those below it. Clearing costs only what was added. */
struct path_sums {
	const struct paths *paths;
	double *time_ns;
	index_list touched; /* without the root */
};

struct path_sums path_sums_new(const struct paths *paths);
void path_sums_add(struct path_sums *sums, int32_t path, double time_ns);
void path_sums_clear(struct path_sums *sums);
void path_sums_free(struct path_sums *sums);

/* The deepest path with at least this share of all the time. The share is above a half. */
int32_t path_sums_trunk(const struct path_sums *sums, double share);

#endif
