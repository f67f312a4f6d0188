#include "dump/profile/profile.h"

#include "dump/profile/utf8.h"

#include <stdlib.h>
#include <string.h>

static void free_stage(struct stage *stage)
{
	free(stage->arcs.items);
	free(stage->sites.items);
	free(stage->waits.items);
	free(stage->holds.items);
	free(stage->instances.items);
	free(stage->regions.items);
	free(stage->events.items);
	free(stage->pieces.items);
	free(stage->futile_wakeups.items);
}

static void free_nested_lists(struct profile *profile)
{
	FOR_EACH (process, &profile->processes)
		free(process->command.items);
	FOR_EACH (thread, &profile->threads)
		free(thread->affinity.items);
	FOR_EACH (object, &profile->objects)
		free(object->creator.items);
	FOR_EACH (waste, &profile->wastes) {
		FOR_EACH (use, &waste->uses)
			free(use->threads.items);
		free(waste->uses.items);
	}
	FOR_EACH (set, &profile->cpu_sets)
		free(set->items);
	FOR_EACH (set, &profile->thread_sets)
		free(set->items);
	FOR_EACH (interval, &profile->intervals)
		free(interval->cpus.items);
	FOR_EACH (stage, &profile->stages)
		free_stage(stage);
	FOR_EACH (string, &profile->strings)
		free(*string);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	void *lists[] = {
		profile->run.command.items,  profile->run.environment.items,
		profile->machine.cpus.items, profile->machine.allowed.items,
		profile->sampler.cpus.items, profile->losses.items,
		profile->warnings.items,     profile->processes.items,
		profile->files.items,        profile->targets.items,
		profile->modules.items,      profile->functions.items,
		profile->locations.items,    profile->contexts.items,
		profile->groups.items,       profile->threads.items,
		profile->objects.items,      profile->cpu_sets.items,
		profile->thread_sets.items,  profile->activities.items,
		profile->snapshots.items,    profile->changes.items,
		profile->intervals.items,    profile->stages.items,
		profile->events.items,       profile->triggers.items,
		profile->strings.items,      profile->wastes.items,
	};

	free_nested_lists(profile);
	for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
		free(lists[i]);
	free(profile);
}

const char *profile_keep_string(struct profile *profile, const char *text, size_t length)
{
	char *copy = memcpy(xcalloc(length + 1, 1), text, length);

	utf8_make_printable(copy, length);
	VECTOR_PUSH(&profile->strings, copy);
	return copy;
}

const char *profile_setting(const struct profile *profile, const char *name)
{
	FOR_EACH (setting, &profile->run.environment)
		if (strcmp(setting->name, name) == 0)
			return setting->value;
	return NULL;
}

int32_t location_function(const struct profile *profile, int32_t location)
{
	return location < 0 ? PROFILE_NONE : profile->locations.items[location].function;
}

const char *function_name(const struct profile *profile, int32_t function)
{
	return function < 0 ? "[unknown]" : profile->functions.items[function].name;
}

const char *file_path(const struct profile *profile, int32_t file)
{
	return file < 0 ? NULL : profile->files.items[file];
}

int32_t activity_leaf(const struct profile *profile, const struct activity *activity)
{
	if (activity->context < 0 || profile->contexts.items[activity->context].leaf < 0)
		return activity->site;
	return profile->contexts.items[activity->context].leaf;
}

int32_t activity_culprit(const struct profile *profile, const struct activity *activity)
{
	if (activity->context < 0 || profile->contexts.items[activity->context].culprit < 0)
		return activity->site;
	return profile->contexts.items[activity->context].culprit;
}

bool function_is_programs(const struct profile *profile, int32_t function)
{
	return function >= 0 && profile->functions.items[function].role != ROLE_SYSTEM &&
	       profile->functions.items[function].role != ROLE_QPROF;
}

int32_t held_outside(const struct profile *profile, int32_t held)
{
	int32_t parent = profile->contexts.items[held].parent;

	return parent < 0 ? PROFILE_NONE : profile->contexts.items[parent].held;
}

bool activity_is_overhead(const struct profile *profile, const struct activity *activity)
{
	int32_t function = location_function(profile, activity_leaf(profile, activity));

	return activity->state == STATE_BUSY && function >= 0 &&
	       profile->functions.items[function].role == ROLE_QPROF;
}

bool activity_is_at_pipe(const struct profile *profile, const struct activity *activity)
{
	return activity->target >= 0 &&
	       strncmp(profile->targets.items[activity->target], "pipe", 4) == 0;
}

bool activity_is_idle(const struct profile *profile, const struct activity *activity)
{
	if (activity->object < 0)
		return activity->reason == REASON_CHILD;
	enum wait_family family = object_family(profile, activity->object);

	return family == FAMILY_IDLE || family == FAMILY_JOIN;
}

enum wait_family object_family(const struct profile *profile, int32_t object)
{
	return object_kind_family(profile->objects.items[object].kind);
}

const char *role_name(enum role role)
{
	static const char *const names[] = {"program", "system", "qprof", "omp_region", "omp_task"};

	return names[role];
}

#define NAME(enumerator, name) name,

const char *state_name(enum thread_state state)
{
	static const char *const names[] = {THREAD_STATES(NAME)};

	return names[state];
}

const char *reason_name(enum wait_reason reason)
{
	static const char *const names[] = {WAIT_REASONS(NAME)};

	return names[reason];
}
