/* OpenMP's chunks, tasks and regions, where they are too small for what it costs to hand them out.
 */
#include "dump/analysis/ranking.h"
#include "dump/model/0-recognize/inspection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Chunks of fewer iterations than a cache line has bytes may have threads write the same lines. */
#define CACHE_LINE_ITERATIONS 64

struct construct {
	double executions, wall_ns;
	double pieces[PIECE_KIND_COUNT], iterations;
	double work_ns, task_work_ns;
	int32_t main_task; /* the one that ran most often */
	double main_task_count;
	double runtime_ns; /* busy in the runtime, under the region */
	int32_t waste;     /* or none */
	bool is_brief;     /* its waits are those of handing the pieces out */
};

/* Where a context is. Each is a function, or none. */
struct scope {
	int32_t region, task;
};

struct search {
	struct inspection *inspection;
	struct profile *profile;
	struct scope *scopes;         /* for each context */
	struct construct *constructs; /* for each function */
	int32_t *region_of_task;      /* for each function, 1 + a region */
	int32_t *opened_at;           /* for each location, likewise */
	int32_t *region_of_object;    /* for each barrier or wait for tasks, likewise */
};

static void find_scopes(struct search *search)
{
	const struct profile *profile = search->profile;

	for (int32_t i = 0; i < (int32_t)profile->contexts.count; i++) {
		int32_t parent = profile->contexts.items[i].parent;
		int32_t function = frame_function(profile, i);
		enum role role =
			function < 0 ? ROLE_SYSTEM : profile->functions.items[function].role;
		struct scope *scope = &search->scopes[i];

		*scope = parent < 0 ? (struct scope){PROFILE_NONE, PROFILE_NONE}
				    : search->scopes[parent];
		if (role == ROLE_OMP_TASK) {
			scope->task = function;
			search->region_of_task[function] = 1 + scope->region;
		} else if (role == ROLE_OMP_REGION) {
			*scope = (struct scope){function, PROFILE_NONE};
			if (parent >= 0 && profile->contexts.items[parent].culprit >= 0)
				search->opened_at[profile->contexts.items[parent].culprit] =
					1 + function;
		}
	}
}

static struct scope scope_of(const struct search *search, const struct activity *activity)
{
	return activity->context < 0 ? (struct scope){PROFILE_NONE, PROFILE_NONE}
				     : search->scopes[activity->context];
}

static bool is_in_runtime(const struct search *search, int32_t index)
{
	return find_call(search->inspection, index, OPENMP_RUNTIME) >= 0 &&
	       find_call(search->inspection, index, OPENMP_LOCK_CALLS) < 0;
}

/* The region that the activity is about to start or has just ended, or none. */
static int32_t region_at_edge(const struct search *search, int32_t index)
{
	const struct activity *activity = activity_at(search->inspection, index);
	int32_t culprit = activity_culprit(search->profile, activity);

	return culprit >= 0 && culprit != activity_leaf(search->profile, activity)
		       ? search->opened_at[culprit] - 1
		       : PROFILE_NONE;
}

static void add_counts(struct search *search)
{
	FOR_EACH (stage, &search->profile->stages) {
		FOR_EACH (region, &stage->regions) {
			search->constructs[region->function].executions +=
				(double)region->executions;
			search->constructs[region->function].wall_ns += (double)region->wall_ns;
		}
		FOR_EACH (row, &stage->pieces) {
			int32_t region = row->kind == PIECE_TASK
						 ? search->region_of_task[row->function] - 1
						 : row->function;

			if (region < 0)
				continue;
			struct construct *construct = &search->constructs[region];

			construct->pieces[row->kind] += (double)row->count;
			construct->iterations += (double)row->iterations;
			if (row->kind == PIECE_TASK &&
			    (double)row->count > construct->main_task_count) {
				construct->main_task = row->function;
				construct->main_task_count = (double)row->count;
			}
		}
	}
}

static bool waits_for_team(const struct profile *profile, const struct activity *activity)
{
	enum object_kind kind =
		activity->object < 0 ? KIND_COUNT : profile->objects.items[activity->object].kind;

	return kind == KIND_OMP_BARRIER || kind == KIND_OMP_TASKWAIT;
}

/* Threads that move through an array together are seldom seen twice on one of its lines. */
static bool shares_lines(const struct search *search, const struct activity *activity,
			 const struct construct *construct)
{
	const struct waste *sharing = activity_waste(search->profile, activity);

	return ((!sharing && activity->line) ||
		(sharing && sharing->kind == WASTE_FALSE_SHARING)) &&
	       construct->iterations < CACHE_LINE_ITERATIONS * construct->pieces[PIECE_CHUNK];
}

static void add_times(struct search *search)
{
	FOR_EACH_ACTIVITY (index, search->inspection) {
		const struct activity *activity = activity_at(search->inspection, index);
		struct scope scope = scope_of(search, activity);
		double time_ns = search->inspection->time_ns[index];

		if (scope.region < 0)
			continue;
		struct construct *construct = &search->constructs[scope.region];

		if (waits_for_team(search->profile, activity))
			search->region_of_object[activity->object] = 1 + scope.region;
		if (!activity_runs(activity) || activity_is_overhead(search->profile, activity) ||
		    region_at_edge(search, index) >= 0)
			continue;
		if (is_in_runtime(search, index)) {
			construct->runtime_ns += time_ns;
		} else if (activity->state == STATE_BUSY &&
			   !shares_lines(search, activity, construct)) {
			construct->work_ns += time_ns;
			construct->task_work_ns += scope.task >= 0 ? time_ns : 0;
		}
	}
}

static int32_t add_waste(struct search *search, int32_t function, struct waste_origin origin)
{
	return profile_add_waste(
		search->profile,
		(struct waste){WASTE_GRANULARITY, function_name(search->profile, function),
			       .object = PROFILE_NONE, .function = function, .origin = origin});
}

/* A schedule that is chosen at run time has no count, and shows only as time in the runtime. */
static void judge_pieces(struct search *search, int32_t region)
{
	struct construct *construct = &search->constructs[region];
	double tasks = construct->pieces[PIECE_TASK];
	double chunks = construct->pieces[PIECE_CHUNK];

	struct waste_origin origin = {FORM_CHUNKS, PROFILE_NONE, chunks, construct->work_ns,
				      .iterations = construct->iterations};
	bool is_counted = tasks + chunks > 0;

	if (tasks > chunks) {
		origin = (struct waste_origin){FORM_TASKS, PROFILE_NONE, tasks,
					       .work_ns = construct->task_work_ns};
		construct->is_brief = construct->task_work_ns > MAJORITY * construct->work_ns &&
				      construct->task_work_ns < tasks * BRIEF_TASK_NS;
	}
	if (construct->is_brief ||
	    (construct->runtime_ns > SLIGHT * construct->work_ns &&
	     (is_counted ? construct->runtime_ns < origin.count * SHORT_NS
			 : search->profile->version > 1 &&
				   construct->runtime_ns > SIZEABLE * construct->work_ns)))
		construct->waste =
			add_waste(search, tasks > chunks ? construct->main_task : region, origin);
}

/* A program has many small regions for one reason, so they are one waste, named by the largest. */
static void judge_regions(struct search *search)
{
	struct waste_origin origin = {FORM_REGIONS, .location = PROFILE_NONE};
	tally_list brief = {0};
	index_list regions = {0};

	for (int32_t region = 0; region < (int32_t)search->profile->functions.count; region++) {
		struct construct *construct = &search->constructs[region];

		construct->waste = PROFILE_NONE;
		if (construct->executions >= MANY_PIECES &&
		    construct->wall_ns < construct->executions * SHORT_NS) {
			construct->is_brief = true;
			origin.count += construct->executions;
			origin.work_ns += construct->work_ns;
			tally_add(&brief, region, construct->executions);
			VECTOR_PUSH(&regions, region);
		} else if (construct->executions > 0 || construct->runtime_ns > 0) {
			judge_pieces(search, region);
		}
	}
	int32_t largest = tally_close(&brief);

	FOR_EACH (region, &regions)
		search->constructs[*region].waste = add_waste(search, largest, origin);
	free(regions.items);
}

static bool comes_of_pieces(const struct search *search, int32_t index,
			    const struct construct *construct)
{
	const struct activity *activity = activity_at(search->inspection, index);

	if (waits_for_team(search->profile, activity))
		return construct->is_brief;
	if (shares_lines(search, activity, construct))
		return true;
	/* A brief piece fetches its arguments from the thread that made it. */
	if (activity_is_overhead(search->profile, activity) ||
	    (activity->state == STATE_BUSY && activity->line == LINE_PASSED &&
	     !is_in_runtime(search, index)))
		return construct->is_brief;
	return (activity_runs(activity) || activity->reason == REASON_HIDDEN_LOCK) &&
	       is_in_runtime(search, index);
}

static void claim_activities(struct search *search)
{
	FOR_EACH_ACTIVITY (index, search->inspection) {
		const struct activity *activity = activity_at(search->inspection, index);
		int32_t region = waits_for_team(search->profile, activity)
					 ? search->region_of_object[activity->object] - 1
					 : region_at_edge(search, index);

		region = region < 0 ? scope_of(search, activity).region : region;
		if (region < 0 || search->constructs[region].waste < 0)
			continue;
		const struct construct *construct = &search->constructs[region];

		if (comes_of_pieces(search, index, construct))
			claim(search->inspection, index, construct->waste, 1);
	}
}

void recognize_openmp_pieces(struct inspection *inspection)
{
	struct profile *profile = inspection->profile;
	struct search search = {
		inspection,
		profile,
		xcalloc(profile->contexts.count, sizeof(struct scope)),
		xcalloc(profile->functions.count, sizeof(struct construct)),
		xcalloc(profile->functions.count, sizeof(int32_t)),
		xcalloc(profile->locations.count, sizeof(int32_t)),
		xcalloc(profile->objects.count, sizeof(int32_t)),
	};

	find_scopes(&search);
	add_counts(&search);
	add_times(&search);
	judge_regions(&search);
	claim_activities(&search);
	free(search.scopes);
	free(search.constructs);
	free(search.region_of_task);
	free(search.opened_at);
	free(search.region_of_object);
}
