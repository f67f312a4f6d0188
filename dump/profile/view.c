#include "dump/profile/view.h"

#include "dump/profile/frames.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_EXTENT_NS 200000000

/* Names such as `buckets[].lock` are not regular expressions, so equal text matches too. */
struct pattern {
	const char *option, *text;
	regex_t regex;
	int error;
	bool matched;
};

static void pattern_open(struct pattern *pattern, const char *option, const char *text)
{
	*pattern = (struct pattern){.option = option, .text = text};
	pattern->error = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
}

static bool pattern_matches(struct pattern *pattern, const char *name)
{
	bool matches = strcmp(pattern->text, name) == 0 ||
		       (!pattern->error && regexec(&pattern->regex, name, 0, NULL, 0) == 0);

	pattern->matched |= matches;
	return matches;
}

/* `candidates` says what the pattern had to match, or is NULL if it need not. */
static void pattern_close(struct pattern *pattern, const char *candidates, struct problem *problem)
{
	char reason[128];

	if (pattern->error && !pattern->matched) {
		regerror(pattern->error, &pattern->regex, reason, sizeof(reason));
		problem_set(problem, "--%s %s: %s", pattern->option, pattern->text, reason);
	} else if (candidates && !pattern->matched) {
		problem_set(problem, "--%s %s matches no %s", pattern->option, pattern->text,
			    candidates);
	}
	if (!pattern->error)
		regfree(&pattern->regex);
}

static bool *all_selected(size_t count)
{
	return memset(xcalloc(count, sizeof(bool)), true, count);
}

static void select_threads(struct view *view, const char *text, struct problem *problem)
{
	const struct profile *profile = view->profile;
	struct pattern pattern;

	pattern_open(&pattern, "thread", text);
	FOR_EACH (thread, &profile->threads) {
		const struct group *group =
			thread->group < 0 ? NULL : &profile->groups.items[thread->group];
		char tid[16];

		snprintf(tid, sizeof(tid), "%" PRId32, thread->tid);
		pattern.matched |= strcmp(tid, text) == 0;
		view->threads[thread - profile->threads.items] =
			strcmp(tid, text) == 0 || pattern_matches(&pattern, thread->name) ||
			(group &&
			 (pattern_matches(&pattern, group->name) ||
			  pattern_matches(&pattern, profile->groups.items[group->whole].name)));
	}
	pattern_close(&pattern, "thread", problem);
}

/* Narrows the view to the stacks that have, or lack, a marked frame, or wait for a marked object.
 */
static void select_stacks(struct view *view, const bool *marked, bool wanted)
{
	const struct profile *profile = view->profile;
	bool *has = xcalloc(profile->contexts.count, sizeof(*has));

	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct context *context = &profile->contexts.items[i];
		struct frame frame = {context->kind, context->index, PROFILE_NONE};

		if (frame.kind == FRAME_CODE)
			frame.index = location_function(profile, context->index);
		has[i] = marked[frame_id(profile, frame)] ||
			 (context->parent >= 0 && has[context->parent]);
		view->contexts[i] &= has[i] == wanted;
	}
	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];
		struct frame leaf = {
			.index = location_function(profile, activity_leaf(profile, activity))};
		struct frame awaited = {.kind = FRAME_HELD, .index = activity->object};
		bool found = (activity->context >= 0 && has[activity->context]) ||
			     marked[frame_id(profile, leaf)] ||
			     (activity->object >= 0 && marked[frame_id(profile, awaited)]);

		view->activities[i] &= found == wanted;
	}
	free(has);
}

enum stack_filter {
	FILTER_OBJECT,
	FILTER_FOCUS,
	FILTER_IGNORE,
};

static void filter_stacks(struct view *view, enum stack_filter filter, const char *text,
			  struct problem *problem)
{
	static const char *const options[] = {"object", "focus", "ignore"};
	static const char *const candidates[] = {"object", "function, object or thread", NULL};
	const struct profile *profile = view->profile;
	struct pattern pattern;

	if (!text)
		return;
	bool *marked = xcalloc(frame_id_count(profile), sizeof(*marked));

	pattern_open(&pattern, options[filter], text);
	for (size_t id = 0; id < frame_id_count(profile); id++) {
		struct frame frame = frame_from_id(profile, (int32_t)id);

		if (filter == FILTER_OBJECT && frame.kind != FRAME_HELD)
			continue;
		marked[id] = pattern_matches(&pattern, frame_name(profile, frame));
		if (filter == FILTER_OBJECT)
			view->objects[frame.index] = marked[id];
	}
	pattern_close(&pattern, candidates[filter], problem);
	select_stacks(view, marked, filter != FILTER_IGNORE);
	free(marked);
}

static void select_trigger(struct view *view, const struct selection *selection,
			   struct problem *problem)
{
	const struct profile *profile = view->profile;
	int64_t extent_ns = selection->extent_ns ?: DEFAULT_EXTENT_NS;

	if ((size_t)selection->trigger > profile->triggers.count) {
		problem_set(problem,
			    "--before-trigger %d: %s has %zu trigger%s from qprof_trigger()",
			    selection->trigger, profile->path, profile->triggers.count,
			    profile->triggers.count == 1 ? "" : "s");
		return;
	}
	view->trigger = selection->trigger;
	view->to_ns = profile->triggers.items[view->trigger - 1];
	view->from_ns = view->to_ns > extent_ns ? view->to_ns - extent_ns : 0;
	if (view->to_ns == 0)
		problem_set(problem, "trigger %d is at the very start of the run", view->trigger);
}

static void select_time(struct view *view, const struct selection *selection,
			struct problem *problem)
{
	const struct profile *profile = view->profile;

	view->from_ns = selection->from_ns;
	view->to_ns = selection->to_ns > 0 ? selection->to_ns : INT64_MAX;
	if (selection->trigger > 0)
		select_trigger(view, selection, problem);
	if (view->from_ns >= view->to_ns)
		problem_set(problem, "the time window ends before it starts");
	if (view->from_ns > 0 && view->from_ns >= profile->run.wall_ns)
		problem_set(problem, "the time window starts after the run, which lasted %g s",
			    (double)profile->run.wall_ns / NS_PER_S);
	if (!selection->stage)
		return;
	FOR_EACH (stage, &profile->stages)
		if (strcmp(stage->name, selection->stage) == 0)
			view->stage = (int32_t)(stage - profile->stages.items);
	if (view->stage < 0)
		problem_set(problem, "%s has no stage named %s", profile->path, selection->stage);
}

/*
 * An event's stack tells its group, by its last thread frame, but not its thread. Groups that are
 * in no thread frame, as the main thread's is, count as one. Fails if only part of one is selected.
 */
static bool select_event_groups(struct view *view)
{
	enum {
		SOME_LEFT_OUT = 1,
		SOME_SELECTED = 2
	};
	const struct profile *profile = view->profile;
	int32_t *slots = xcalloc(profile->groups.count, sizeof(*slots));
	int *seen = xcalloc(profile->groups.count + 1, sizeof(*seen));
	bool *chosen = xcalloc(profile->contexts.count, sizeof(*chosen));
	bool whole_groups = true;

	FOR_EACH (context, &profile->contexts)
		if (context->kind == FRAME_THREAD)
			slots[context->index] = context->index + 1;
	for (size_t i = 0; i < profile->threads.count; i++) {
		int32_t group = profile->threads.items[i].group;
		int *marks = &seen[group < 0 ? 0 : slots[profile->groups.items[group].whole]];

		*marks |= view->threads[i] ? SOME_SELECTED : SOME_LEFT_OUT;
		whole_groups &= *marks != (SOME_SELECTED | SOME_LEFT_OUT);
	}
	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct context *context = &profile->contexts.items[i];

		if (context->kind == FRAME_THREAD)
			chosen[i] = seen[context->index + 1] == SOME_SELECTED;
		else
			chosen[i] = context->parent < 0 ? seen[0] == SOME_SELECTED
							: chosen[context->parent];
		view->contexts[i] &= chosen[i];
	}
	free(chosen);
	free(seen);
	free(slots);
	return whole_groups;
}

static void select_events(struct view *view, const struct selection *selection, bool windowed)
{
	view->stackless_events = !selection->focus && !selection->thread;
	if (windowed)
		view->no_events = "events are counted by stage and stack, and not by time";
	else if (selection->object)
		view->no_events = "events are counted by stage and stack, and not by lock";
	else if (selection->thread && !select_event_groups(view))
		view->no_events = "events are counted by group of threads, so select whole groups";
}

bool view_selects_event(const struct view *view, const struct stage *stage,
			const struct event_count *row)
{
	return (view->stage < 0 || stage == &view->profile->stages.items[view->stage]) &&
	       (row->context < 0 ? view->stackless_events : view->contexts[row->context]);
}

struct view view_narrowed(const struct view *view, int32_t stage)
{
	struct view narrowed = *view;

	narrowed.stage = stage;
	narrowed.whole_run = false;
	narrowed.first_stage = (size_t)stage;
	narrowed.stage_count = view->exact;
	return narrowed;
}

bool view_open(struct view *view, const struct profile *profile, const struct selection *selection,
	       struct problem *problem)
{
	*view = (struct view){
		.profile = profile,
		.stage = PROFILE_NONE,
		.threads = all_selected(profile->threads.count),
		.objects = all_selected(profile->objects.count),
		.contexts = all_selected(profile->contexts.count),
		.activities = all_selected(profile->activities.count),
	};
	select_time(view, selection, problem);
	if (selection->thread)
		select_threads(view, selection->thread, problem);
	filter_stacks(view, FILTER_OBJECT, selection->object, problem);
	filter_stacks(view, FILTER_FOCUS, selection->focus, problem);
	filter_stacks(view, FILTER_IGNORE, selection->ignore, problem);

	bool windowed = view->from_ns > 0 || view->to_ns < profile->run.wall_ns;
	bool by_frame = selection->focus || selection->ignore;

	select_events(view, selection, windowed);
	view->filters_samples = by_frame || selection->thread || selection->object;
	view->exact = !windowed && !by_frame && !selection->thread;
	view->whole_run = !windowed && !by_frame && !selection->object && !selection->stage;
	if (view->exact) {
		view->first_stage = view->stage < 0 ? 0 : (size_t)view->stage;
		view->stage_count = view->stage < 0 ? profile->stages.count : 1;
	}
	if (problem->found)
		view_close(view);
	return !problem->found;
}

void view_close(struct view *view)
{
	free(view->threads);
	free(view->objects);
	free(view->contexts);
	free(view->activities);
	*view = (struct view){0};
}

static bool name_matches(const char *full, const char *wanted)
{
	size_t length = strlen(wanted);

	for (const char *at = strstr(full, wanted); at && *at; at = strstr(at + 1, wanted)) {
		bool starts = at == full || (at - full >= 2 && at[-1] == ':' && at[-2] == ':');
		bool ends = at[length] == '\0' || (at[length] == '<' && !strstr(at, ">::"));

		if (starts && ends)
			return true;
	}
	return false;
}

bool *functions_named(const struct profile *profile, const char *name, struct problem *problem)
{
	bool *named = xcalloc(profile->functions.count, sizeof(*named));
	bool any = false;

	for (size_t i = 0; i < profile->functions.count; i++) {
		named[i] = name_matches(profile->functions.items[i].name, name);
		any |= named[i];
	}
	if (any)
		return named;
	problem_set(problem, "%s has no function named %s", profile->path, name);
	free(named);
	return NULL;
}

bool *contexts_within(const struct profile *profile, const bool *functions, bool own_frames_only)
{
	bool *within = xcalloc(profile->contexts.count, sizeof(*within));

	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct context *context = &profile->contexts.items[i];

		if (context->kind == FRAME_THREAD && own_frames_only)
			continue;
		within[i] = (context->parent >= 0 && within[context->parent]) ||
			    (context->kind == FRAME_CODE &&
			     functions[location_function(profile, context->index)]);
	}
	return within;
}
