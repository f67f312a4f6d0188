/*
 * Divides a thread's serial time among the functions that a person would parallelize: the
 * outermost ones with no parallel work in them, each named by the callee that has nearly all of it.
 */
#include "dump/analysis/words.h"
#include "dump/model/3-suspects/inquest.h"
#include "dump/profile/foreign.h"

#include <math.h>
#include <stdlib.h>

struct branch {
	int32_t first_child, next_sibling; /* or ROOT_PATH */
	int32_t name;                      /* 1 + the path that its time is reported under, or 0 */
	int64_t first_ns, last_ns;
};

struct tree {
	const struct model_run *run;
	const struct path *paths;
	struct path_sums serial;
	struct path_sums mixed; /* the thread's time in parallel work, or waiting for some */
	struct branch *branches;
	double *serial_ns;         /* for each function */
	const double *function_ns; /* likewise, of all work */
};

#define FOR_EACH_CHILD(child, tree, path)                                                          \
	for (int32_t child = (tree)->branches[path].first_child; (child) != ROOT_PATH;             \
	     (child) = (tree)->branches[child].next_sibling)

static bool is_named(const struct tree *tree, int32_t path)
{
	return path != ROOT_PATH &&
	       has_symbol(function_name(tree->run->profile, tree->paths[path].function));
}

/* A library's callback cannot be parallelized, and a helper of other code is not what is serial. */
static bool can_name(const struct tree *tree, int32_t path)
{
	const struct path *node = &tree->paths[path];

	if (node->parent == ROOT_PATH)
		return true;
	return (is_named(tree, path) || !is_named(tree, node->parent)) &&
	       (!node->called_back || node->depth <= 2) &&
	       tree->serial_ns[node->function] >= MAJORITY * tree->function_ns[node->function];
}

static bool is_mixed(const struct tree *tree, int32_t path)
{
	return tree->mixed.time_ns[path] > SIZEABLE * tree->serial.time_ns[path];
}

static int32_t main_callee(const struct tree *tree, int32_t path)
{
	double all_ns = tree->serial.time_ns[path];

	for (int32_t last = PROFILE_NONE; last != path;) {
		last = path;
		FOR_EACH_CHILD (child, tree, last)
			if (tree->serial.time_ns[child] >= NEARLY_ALL * all_ns &&
			    can_name(tree, child))
				path = child;
	}
	return path;
}

/* Callees that alternate are the steps of one loop, and it is the loop that would be parallel. */
static bool has_callees_in_turn(const struct tree *tree, int32_t path)
{
	double least_ns = (1 - NEARLY_ALL) * tree->serial.time_ns[path];

	FOR_EACH_CHILD (one, tree, path) {
		if (tree->serial.time_ns[one] < least_ns)
			continue;
		FOR_EACH_CHILD (other, tree, path) {
			const struct branch *inner = &tree->branches[one];
			const struct branch *outer = &tree->branches[other];
			int64_t middle_ns = (inner->first_ns + inner->last_ns) / 2;

			if (one != other && tree->serial.time_ns[other] >= least_ns &&
			    middle_ns > outer->first_ns && middle_ns < outer->last_ns)
				return true;
		}
	}
	return false;
}

/* `is_whole` says that the path is all of a program, whose steps are then findings apart. */
static void divide(struct tree *tree, int32_t path, bool is_whole)
{
	int32_t name = is_mixed(tree, path) ? path : main_callee(tree, path);

	tree->branches[path].name = 1 + name;
	if (!is_mixed(tree, path) && (!is_whole || has_callees_in_turn(tree, name)))
		return;
	FOR_EACH_CHILD (child, tree, name)
		if (tree->serial.time_ns[child] > SLIGHT * tree->run->survey.wall_ns &&
		    (can_name(tree, child) || is_mixed(tree, child)))
			divide(tree, child, false);
}

static bool is_first_of_process(const struct profile *profile, int32_t index)
{
	const struct thread *thread = &profile->threads.items[index];

	return index == 0 || (thread->process >= 0 &&
			      thread->tid == profile->processes.items[thread->process].pid);
}

/* A pool's thread waits for signals between its jobs; a first thread does so for its pool. */
static void add_mixed_time(struct tree *tree, int32_t crew, int32_t thread)
{
	const struct model_run *run = tree->run;

	FOR_EACH (habit, &run->survey.lives[thread].habits) {
		const struct activity *activity = habit_activity(&run->survey, habit);
		int32_t worked_for = run->crews.of_activity[habit->activity];
		enum wait_family family = activity->object < 0
						  ? FAMILY_LOCK
						  : object_family(run->profile, activity->object);

		if ((worked_for >= 0 && worked_for != crew) || activity->reason == REASON_CHILD ||
		    (family == FAMILY_SIGNAL ? is_first_of_process(run->profile, thread)
					     : family != FAMILY_LOCK))
			path_sums_add(&tree->mixed, habit->path, habit->time_ns);
	}
}

static void grow_tree(struct tree *tree, const index_list *entries)
{
	const struct model_run *run = tree->run;

	FOR_EACH (index, entries) {
		const struct entry *entry = &run->entries.items[*index];

		FOR_EACH_CALLER (caller, &run->survey.paths, entry_path(run, entry)) {
			struct branch *branch = &tree->branches[caller];

			if (branch->last_ns == 0 || entry->first_ns < branch->first_ns)
				branch->first_ns = entry->first_ns;
			if (entry->last_ns > branch->last_ns)
				branch->last_ns = entry->last_ns;
		}
		path_sums_add(&tree->serial, entry_path(run, entry), entry->seen_ns);
	}
	FOR_EACH (path, &tree->serial.touched) {
		struct branch *parent = &tree->branches[tree->paths[*path].parent];

		tree->branches[*path].next_sibling = parent->first_child;
		parent->first_child = *path;
		tree->serial_ns[tree->paths[*path].function] += tree->serial.time_ns[*path];
	}
}

void suspect_serial_code(struct inquest *inquest, int32_t crew, const index_list *entries,
			 const double *function_ns)
{
	const struct model_run *run = inquest->run;
	const struct paths *paths = &run->survey.paths;
	const index_list *members = &run->crews.list.items[crew].members;
	struct tree tree = {run,
			    paths->nodes.items,
			    path_sums_new(paths),
			    path_sums_new(paths),
			    xcalloc(paths->nodes.count, sizeof(struct branch)),
			    xcalloc(run->profile->functions.count, sizeof(double)),
			    function_ns};

	grow_tree(&tree, entries);
	FOR_EACH (thread, members)
		add_mixed_time(&tree, crew, *thread);
	divide(&tree, ROOT_PATH,
	       members->count > 0 && is_first_of_process(run->profile, members->items[0]));
	FOR_EACH (index, entries) {
		const struct entry *entry = &run->entries.items[*index];
		int32_t path = entry_path(run, entry);

		while (!tree.branches[path].name)
			path = tree.paths[path].parent;
		int32_t function = tree.paths[tree.branches[path].name - 1].function;
		bool is_foreign = function_is_foreign(run->profile, function);

		if (is_foreign)
			function = PROFILE_NONE;
		struct suspect *suspect = suspect_for(
			inquest, CAUSE_SERIAL, is_foreign ? REMEDY_MORE_COPIES : REMEDY_USUAL,
			PROFILE_NONE, function < 0 ? -1 - crew : function);

		suspect->function = function;
		suspect_take(inquest, suspect, entry, EDIT_PARALLELIZE, 0);
	}
	path_sums_free(&tree.serial);
	path_sums_free(&tree.mixed);
	free(tree.branches);
	free(tree.serial_ns);
}
