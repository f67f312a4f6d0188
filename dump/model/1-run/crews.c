#include "dump/model/1-run/crews.h"

#include "dump/analysis/words.h"
#include "dump/model/thresholds.h"
#include "lib/common/intern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct forming {
	const struct survey *survey;
	struct crews crews;
	struct path_sums sums;
	int32_t *links; /* for each thread, one that shares work with it, or itself */
};

/* Threads can be of one crew if their programs, start functions and names, less digits, agree. */
static char *family_name(const struct profile *profile, int32_t index, bool by_name)
{
	const struct thread *thread = &profile->threads.items[index];
	char *stem = xstrdup(by_name ? thread->name : "");
	char *end = stem;

	for (const char *letter = stem; *letter; letter++)
		if (!isdigit((unsigned char)*letter))
			*end++ = *letter;
	*end = '\0';
	/* The first thread starts the rest, even those that are forked and look the same. */
	char *name =
		xasprintf("%d\n%s\n%s\n%s", index == 0,
			  thread->process < 0 ? "" : profile->processes.items[thread->process].name,
			  thread->group < 0 ? "" : profile->groups.items[thread->group].name, stem);

	free(stem);
	return name;
}

static void add_crew(struct forming *forming, index_list members)
{
	FOR_EACH (thread, &members)
		forming->crews.of_thread[*thread] = (int32_t)forming->crews.list.count;
	VECTOR_PUSH(&forming->crews.list, {members, .region = PROFILE_NONE});
}

static int32_t representative(int32_t *links, int32_t thread)
{
	while (links[thread] != thread)
		thread = links[thread] = links[links[thread]];
	return thread;
}

/* Links threads that both work in some callee of `fork`. Returns the callee with nearly all. */
static int32_t link_by_callees(struct forming *forming, const index_list *threads, int32_t fork)
{
	const struct survey *survey = forming->survey;
	struct callee {
		int32_t user, visitor; /* 1 + a thread */
		double time_ns, visitor_ns;
	};
	struct intern callees = INTERN_WITH(struct callee);
	int32_t main_callee = PROFILE_NONE;
	double all_ns = 0;

	FOR_EACH (thread, threads)
		forming->links[*thread] = *thread;
	FOR_EACH (thread, threads) {
		FOR_EACH (habit, &survey->lives[*thread].habits) {
			int32_t path = path_below(&survey->paths, fork, habit->path);

			if (path < 0 || habit_activity(survey, habit)->reason != REASON_NONE)
				continue;
			struct callee *callee = intern_entry(&callees, &path, sizeof(path));

			callee->visitor_ns *= callee->visitor == *thread + 1;
			callee->visitor = *thread + 1;
			callee->visitor_ns += habit->time_ns;
			callee->time_ns += habit->time_ns;
			all_ns += habit->time_ns;
			if (callee->visitor_ns <
			    (1 - NEARLY_ALL) * survey->lives[*thread].working_ns)
				continue;
			if (callee->user)
				forming->links[representative(forming->links, *thread)] =
					representative(forming->links, callee->user - 1);
			callee->user = *thread + 1;
		}
	}
	for (int32_t id = 0; id < (int32_t)callees.count; id++)
		if (((struct callee *)intern_value(&callees, id))->time_ns >= NEARLY_ALL * all_ns)
			main_callee = *(const int32_t *)intern_key(&callees, id);
	intern_clear(&callees);
	return main_callee;
}

/* One start function may run several kinds of work: they part where no callee is shared. */
static void split_by_work(struct forming *forming, index_list threads, int32_t fork)
{
	int32_t callee = link_by_callees(forming, &threads, fork);
	struct intern parts = INTERN_WITH(index_list);

	FOR_EACH (thread, &threads) {
		int32_t part = representative(forming->links, *thread);

		VECTOR_PUSH((index_list *)intern_entry(&parts, &part, sizeof(part)), *thread);
	}
	free(threads.items);
	for (int32_t id = 0; id < (int32_t)parts.count; id++) {
		index_list part = *(index_list *)intern_value(&parts, id);

		if (part.count == 1 || (parts.count == 1 && (callee < 0 || callee == fork)))
			add_crew(forming, part);
		else
			split_by_work(forming, part, parts.count == 1 ? callee : fork);
	}
	intern_clear(&parts);
}

static int32_t usual_path(const struct life *life)
{
	const struct habit *longest = NULL;

	FOR_EACH (habit, &life->habits)
		if (!longest || habit->time_ns > longest->time_ns)
			longest = habit;
	return longest ? longest->path : ROOT_PATH;
}

/* Is the thread where the crew goes too, or one call from there? */
static bool keeps_company(const struct path_sums *crew, const struct life *life)
{
	int32_t path = usual_path(life);
	int32_t parent = crew->paths->nodes.items[path].parent;

	return path == ROOT_PATH || crew->time_ns[path] > 0 ||
	       (parent != ROOT_PATH && crew->time_ns[parent] > 0);
}

static void sum_members(struct forming *forming, const struct crew *crew)
{
	path_sums_clear(&forming->sums);
	FOR_EACH (thread, &crew->members)
		FOR_EACH (habit, &forming->survey->lives[*thread].habits)
			path_sums_add(&forming->sums, habit->path, habit->time_ns);
}

/* The stack that started the thread, or none. */
static int32_t birthplace(const struct survey *survey, int32_t thread)
{
	const struct context *contexts = survey->profile->contexts.items;

	FOR_EACH (habit, &survey->lives[thread].habits)
		for (int32_t at = habit_activity(survey, habit)->context; at >= 0;
		     at = contexts[at].parent)
			if (contexts[at].kind == FRAME_THREAD)
				return contexts[at].parent;
	return PROFILE_NONE;
}

/* Moves into the crew those of `threads` that keep it company, and perhaps only its siblings. */
static void take_in(struct forming *forming, size_t index, index_list *threads, bool only_siblings)
{
	struct crew *crew = &forming->crews.list.items[index];
	int32_t home = birthplace(forming->survey, crew->members.items[0]);
	size_t left = 0;

	sum_members(forming, crew);
	FOR_EACH (thread, threads) {
		if (keeps_company(&forming->sums, &forming->survey->lives[*thread]) &&
		    (!only_siblings || birthplace(forming->survey, *thread) == home)) {
			forming->crews.of_thread[*thread] = (int32_t)index;
			VECTOR_PUSH(&crew->members, *thread);
		} else {
			threads->items[left++] = *thread;
		}
	}
	threads->count = left;
}

/* Threads that were too seldom seen at work to tell its kind go by where they are, and came from.
 */
static void divide_family(struct forming *forming, const index_list *family)
{
	const struct survey *survey = forming->survey;
	size_t first = forming->crews.list.count;
	index_list workers = {0};
	index_list others = {0};

	FOR_EACH (thread, family) {
		const struct life *life = &survey->lives[*thread];
		bool works = life->working_ns >= FEWEST_SNAPSHOTS * survey->snapshot_ns &&
			     life->working_ns >= SLIGHT * life->seen_ns;

		VECTOR_PUSH(works ? &workers : &others, *thread);
	}
	split_by_work(forming, workers, ROOT_PATH);
	for (int round = 0; round < 2; round++)
		for (size_t crew = first; crew < forming->crews.list.count && others.count > 0;
		     crew++)
			take_in(forming, crew, &others, round == 0);
	if (others.count > 0)
		add_crew(forming, others);
	else
		free(others.items);
}

static index_list *family_of(struct intern *families, const struct profile *profile, int32_t thread,
			     bool by_name)
{
	char *name = family_name(profile, thread, by_name);
	index_list *family = intern_entry(families, name, strlen(name));

	free(name);
	return family;
}

static bool works_in_named_code(const struct survey *survey, int32_t thread)
{
	const struct life *life = &survey->lives[thread];
	const struct path *usual = &survey->paths.nodes.items[usual_path(life)];
	const char *name = usual->depth > 0 ? function_name(survey->profile, usual->function) : "[";

	return life->working_ns > SLIGHT * life->seen_ns && *name != '[' && has_symbol(name);
}

static void divide_threads(struct forming *forming)
{
	const struct profile *profile = forming->survey->profile;
	struct intern families = INTERN_WITH(index_list);

	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++)
		VECTOR_PUSH(family_of(&families, profile, thread, true), thread);
	/* A name that no other thread has says less than the thread's work does. */
	for (int32_t id = 1, count = (int32_t)families.count; id < count; id++) {
		index_list *family = intern_value(&families, id);
		int32_t thread = family->items[0];

		if (family->count == 1 && works_in_named_code(forming->survey, thread)) {
			family->count = 0;
			VECTOR_PUSH(family_of(&families, profile, thread, false), thread);
		}
	}
	for (int32_t id = 0; id < (int32_t)families.count; id++) {
		index_list *family = intern_value(&families, id);

		divide_family(forming, family);
		free(family->items);
	}
	intern_clear(&families);
}

static int compare_threads(const void *left, const void *right)
{
	return *(const int32_t *)left - *(const int32_t *)right;
}

static void describe_crew(struct forming *forming, struct crew *crew)
{
	qsort(crew->members.items, crew->members.count, sizeof(int32_t), compare_threads);
	sum_members(forming, crew);
	crew->trunk = path_sums_trunk(&forming->sums, 1 - SLIGHT);
	crew->first_ns = INT64_MAX;
	FOR_EACH (thread, &crew->members) {
		const struct life *life = &forming->survey->lives[*thread];

		crew->first_ns = life->first_ns < crew->first_ns ? life->first_ns : crew->first_ns;
		crew->last_ns = life->last_ns > crew->last_ns ? life->last_ns : crew->last_ns;
	}
}

/*
 * Does `path` end with the calls of `trunk`? The start function need not be among them if the rest
 * is called from where the threads were started, or if it is a lambda.
 */
static bool ends_with(const struct survey *survey, int32_t path, int32_t trunk)
{
	const struct path *nodes = survey->paths.nodes.items;

	for (; trunk != ROOT_PATH; trunk = nodes[trunk].parent, path = nodes[path].parent)
		if (nodes[path].function != nodes[trunk].function)
			return nodes[trunk].depth == 1 &&
			       (strstr(function_name(survey->profile, nodes[trunk].function),
				       "lambda") ||
				(path != ROOT_PATH &&
				 path_below(&survey->paths, path, nodes[trunk].creator) >= 0));
	return true;
}

/* A forked process has the first thread's callers, although they may call nothing in common. */
static bool works_unlike_first_thread(struct forming *forming, const struct crew *crew)
{
	const struct survey *survey = forming->survey;
	const struct thread *threads = survey->profile->threads.items;
	double all_ns = 0;
	double unlike_ns = 0;

	if (threads[crew->members.items[0]].process == threads[0].process)
		return false;
	sum_members(forming, crew);
	FOR_EACH (habit, &survey->lives[0].habits) {
		int32_t callee = path_below(&survey->paths, crew->trunk, habit->path);

		if (callee < 0 || habit_activity(survey, habit)->reason != REASON_NONE)
			continue;
		all_ns += habit->time_ns;
		unlike_ns += forming->sums.time_ns[callee] > 0 ? 0 : habit->time_ns;
	}
	return unlike_ns > (1 - SIZEABLE) * all_ns;
}

/* For each path, the crew whose work it is, or none. The caller frees it. */
static int32_t *find_crews_of_paths(struct forming *forming)
{
	const struct survey *survey = forming->survey;
	const struct path *nodes = survey->paths.nodes.items;
	struct crews *crews = &forming->crews;
	int32_t *of_path = xcalloc(survey->paths.nodes.count, sizeof(*of_path));
	int32_t *ending_in = xcalloc(survey->profile->functions.count, sizeof(*ending_in));

	/* These are 1 + a crew. The first crew is the first thread's, which nobody helps. */
	for (size_t i = crews->list.count; i-- > 1;)
		if (crews->list.items[i].trunk != ROOT_PATH &&
		    *function_name(survey->profile, nodes[crews->list.items[i].trunk].function) !=
			    '[' &&
		    !works_unlike_first_thread(forming, &crews->list.items[i]))
			ending_in[nodes[crews->list.items[i].trunk].function] = (int32_t)i + 1;
	of_path[ROOT_PATH] = PROFILE_NONE;
	for (int32_t path = 1; path < (int32_t)survey->paths.nodes.count; path++) {
		int32_t function = nodes[path].function;
		int32_t *crew = &ending_in[function];
		bool is_region = survey->profile->functions.items[function].role == ROLE_OMP_REGION;

		if (is_region && (!*crew || crews->list.items[*crew - 1].region < 0)) {
			VECTOR_PUSH(&crews->list, {.region = function});
			*crew = (int32_t)crews->list.count;
		}
		of_path[path] = of_path[nodes[path].parent];
		bool in_region = of_path[path] >= 0 && crews->list.items[of_path[path]].region >= 0;

		if (is_region || (*crew && !in_region &&
				  ends_with(survey, path, crews->list.items[*crew - 1].trunk)))
			of_path[path] = *crew - 1;
	}
	free(ending_in);
	return of_path;
}

/* A thread that waits for its team may have left the region's frame; the barrier still tells. */
static void assign_activities(struct forming *forming)
{
	const struct profile *profile = forming->survey->profile;
	const struct activity *activities = profile->activities.items;
	struct crews *crews = &forming->crews;
	int32_t *of_path = find_crews_of_paths(forming);
	int32_t *teams = xcalloc(profile->objects.count, sizeof(*teams));

	for (size_t i = 0; i < profile->activities.count; i++) {
		int32_t crew = of_path[forming->survey->paths.of_activity[i]];

		crews->of_activity[i] = crew;
		if (crew >= 0 && crews->list.items[crew].region >= 0 && activities[i].object >= 0 &&
		    profile->objects.items[activities[i].object].kind == KIND_OMP_BARRIER)
			teams[activities[i].object] = crew + 1;
	}
	for (size_t i = 0; i < profile->activities.count; i++) {
		int32_t crew = crews->of_activity[i];

		if (activities[i].object >= 0 && teams[activities[i].object] &&
		    (crew < 0 || crews->list.items[crew].region < 0))
			crews->of_activity[i] = teams[activities[i].object] - 1;
	}
	free(teams);
	free(of_path);
}

struct crews crews_form(const struct survey *survey)
{
	const struct profile *profile = survey->profile;
	struct forming forming = {
		survey,
		{.of_thread = xcalloc(profile->threads.count, sizeof(int32_t)),
		 .of_activity = xcalloc(profile->activities.count, sizeof(int32_t))},
		path_sums_new(&survey->paths),
		xcalloc(profile->threads.count, sizeof(int32_t)),
	};

	divide_threads(&forming);
	FOR_EACH (crew, &forming.crews.list)
		describe_crew(&forming, crew);
	assign_activities(&forming);
	path_sums_free(&forming.sums);
	free(forming.links);
	return forming.crews;
}

void crews_free(struct crews *crews)
{
	FOR_EACH (crew, &crews->list)
		free(crew->members.items);
	free(crews->list.items);
	free(crews->of_thread);
	free(crews->of_activity);
}
