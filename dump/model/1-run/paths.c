#include "dump/model/1-run/paths.h"

#include "lib/common/intern.h"

#include <stdlib.h>
#include <string.h>

/* Bounds each walk. Deeper calls count as their caller's. */
#define MAX_PATH_DEPTH 128

/* Where a walk down the contexts has got to. */
struct step {
	int32_t path, creator;
	bool in_library;
};

static int32_t extend(struct paths *paths, struct intern *known, const struct step *step,
		      int32_t function)
{
	int32_t parent = step->path;
	int32_t depth = paths->nodes.items[parent].depth;
	int32_t key[] = {parent, function};
	bool added;

	FOR_EACH_CALLER (caller, paths, parent)
		if (paths->nodes.items[caller].function == function)
			return caller;
	if (depth == MAX_PATH_DEPTH)
		return parent;
	int32_t path = 1 + intern_add(known, key, sizeof(key), &added);

	if (added)
		VECTOR_PUSH(&paths->nodes,
			    {parent, function, depth + 1, step->creator, step->in_library});
	return path;
}

/* Templates such as std::function are compiled into the program, and are no library's. */
static bool is_in_library(const struct function *function)
{
	return function->role == ROLE_SYSTEM && !strstr(function->name, "::") &&
	       *function->name != '[';
}

struct paths paths_build(const struct profile *profile)
{
	struct paths paths = {.of_activity = xcalloc(profile->activities.count, sizeof(int32_t))};
	struct step *steps = xcalloc(profile->contexts.count, sizeof(*steps));
	struct intern known = {0};

	VECTOR_PUSH(&paths.nodes, {PROFILE_NONE, PROFILE_NONE, 0, ROOT_PATH, false});
	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct context *context = &profile->contexts.items[i];
		struct step *step = &steps[i];

		if (context->parent >= 0 && context->kind != FRAME_THREAD)
			*step = steps[context->parent];
		else if (context->parent >= 0)
			step->creator = steps[context->parent].path;
		if (context->kind != FRAME_CODE)
			continue;
		int32_t function = location_function(profile, context->index);

		if (function_is_programs(profile, function) && context->culprit == context->index)
			*step = (struct step){extend(&paths, &known, step, function), ROOT_PATH,
					      false};
		else if (step->path != ROOT_PATH)
			step->in_library |= is_in_library(&profile->functions.items[function]);
	}
	for (size_t i = 0; i < profile->activities.count; i++)
		if (profile->activities.items[i].context >= 0)
			paths.of_activity[i] = steps[profile->activities.items[i].context].path;
	intern_clear(&known);
	free(steps);
	return paths;
}

void paths_free(struct paths *paths)
{
	free(paths->nodes.items);
	free(paths->of_activity);
}

int32_t path_below(const struct paths *paths, int32_t ancestor, int32_t path)
{
	if (path == ancestor)
		return ancestor;
	FOR_EACH_CALLER (caller, paths, path)
		if (paths->nodes.items[caller].parent == ancestor)
			return caller;
	return PROFILE_NONE;
}

struct path_sums path_sums_new(const struct paths *paths)
{
	return (struct path_sums){paths, xcalloc(paths->nodes.count, sizeof(double)), {0}};
}

void path_sums_add(struct path_sums *sums, int32_t path, double time_ns)
{
	if (time_ns <= 0)
		return;
	FOR_EACH_CALLER (caller, sums->paths, path) {
		if (sums->time_ns[caller] == 0)
			VECTOR_PUSH(&sums->touched, caller);
		sums->time_ns[caller] += time_ns;
	}
	sums->time_ns[ROOT_PATH] += time_ns;
}

void path_sums_clear(struct path_sums *sums)
{
	FOR_EACH (path, &sums->touched)
		sums->time_ns[*path] = 0;
	sums->time_ns[ROOT_PATH] = 0;
	sums->touched.count = 0;
}

void path_sums_free(struct path_sums *sums)
{
	free(sums->time_ns);
	free(sums->touched.items);
}

int32_t path_sums_trunk(const struct path_sums *sums, double share)
{
	int32_t trunk = ROOT_PATH;

	/* Those with a majority lie on one line of descent, along which the indexes grow. */
	FOR_EACH (path, &sums->touched)
		if (*path > trunk && sums->time_ns[*path] >= share * sums->time_ns[ROOT_PATH])
			trunk = *path;
	return trunk;
}
