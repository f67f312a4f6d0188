/* Turns the user's questions, and the ceilings, into edits. */
#include "dump/model/5-findings/questions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool shorten_locks(edit_list *edits, const struct profile *profile, const char *name,
			  double factor)
{
	size_t count = edits->count;

	FOR_EACH (object, &profile->objects)
		if (strcmp(object->name, name) == 0 &&
		    object_kind_family(object->kind) != FAMILY_BARRIER && !object->sampled_only)
			VECTOR_PUSH(edits,
				    {EDIT_SCALE_LOCK, (int32_t)(object - profile->objects.items),
				     1 / factor});
	return edits->count > count;
}

/* A function's work, sleeps and I/O get faster; its waits for other threads follow from theirs. */
static bool hasten_function(edit_list *edits, const struct model_run *run, const char *name,
			    double factor)
{
	struct problem unknown = {0};
	bool *named = functions_named(run->profile, name, &unknown);

	if (!named)
		return false;
	bool *within = contexts_within(run->profile, named, false);

	FOR_EACH (entry, &run->entries) {
		int32_t context = entry_activity(run, entry)->context;

		if (context >= 0 && within[context] && entry->key.stance <= STANCE_STALLED)
			VECTOR_PUSH(edits, {EDIT_SCALE, (int32_t)(entry - run->entries.items),
					    1 / factor});
	}
	free(within);
	free(named);
	return true;
}

static void read_change(edit_list *edits, const struct model_run *run, const char *change,
			struct problem *problem)
{
	const char *equals = strrchr(change, '=');
	char *end = NULL;
	double factor = equals ? strtod(equals + 1, &end) : NAN;

	if (!(factor >= 1.0 / HIGHEST_SPEEDUP) || (*end && strcmp(end, "x") != 0)) {
		problem_set(
			problem,
			"--what-if %s: expected FUNCTION=FACTOR or LOCK=FACTOR, such as parse=2",
			change);
		return;
	}
	char *name = xasprintf("%.*s", (int)(equals - change), change);

	if (!hasten_function(edits, run, name, factor) &&
	    !shorten_locks(edits, run->profile, name, factor))
		problem_set(problem, "the profile has no function named %s, and no such lock",
			    name);
	free(name);
}

struct gain predict_what_if(const struct model_run *run, const string_list *changes,
			    struct problem *problem)
{
	edit_list edits = {0};

	FOR_EACH (change, changes)
		read_change(&edits, run, *change, problem);
	struct gain gain = gain_between(run, run->cpus, predict(run, run->cpus, NULL),
					predict(run, run->cpus, &edits));

	free(edits.items);
	return gain;
}

static bool is_serial(const struct model_run *run, const struct entry *entry)
{
	const struct staff *staff = &run->staffs[entry->key.crew];

	return entry_is_work(run, entry) && (staff->width == 1 || entry->is_personal) &&
	       entry_gang(run, entry) == run->phases.items[entry->key.phase].lead;
}

/* Takes away all but the holds of one lock, or all but the serial code. */
static void add_ceiling(ceiling_list *ceilings, const struct model_run *run, int32_t object)
{
	edit_list edits = {0};
	double fixed_ns = 0;

	FOR_EACH (entry, &run->entries) {
		int32_t index = (int32_t)(entry - run->entries.items);

		if (object >= 0 && entry->key.stance != STANCE_WAKING)
			VECTOR_PUSH(&edits, {EDIT_SPREAD, index, 0});
		else if (!is_serial(run, entry))
			VECTOR_PUSH(&edits, {EDIT_SCALE, index, 0});
	}
	FOR_EACH (phase, &run->phases) {
		fixed_ns += phase->lead < 0 ? phase->wall_ns : 0;
		FOR_EACH (station, &phase->stations)
			if (station->lock != object)
				VECTOR_PUSH(&edits, {EDIT_SCALE_LOCK, station->lock, 0});
	}
	double serial_ns = predict(run, MOST_CPUS, &edits) - fixed_ns;

	if (serial_ns > 2 * run->survey.wall_ns / HIGHEST_SPEEDUP)
		VECTOR_PUSH(ceilings, {object, serial_ns,
				       fmax(1, predict(run, run->cpus, NULL) / serial_ns)});
	free(edits.items);
}

static bool is_station(const struct model_run *run, int32_t lock)
{
	FOR_EACH (phase, &run->phases)
		if (station_of(phase, lock) >= 0)
			return true;
	return false;
}

ceiling_list ceilings_find(const struct model_run *run, const suspect_list *suspects)
{
	ceiling_list ceilings = {0};

	add_ceiling(&ceilings, run, PROFILE_NONE);
	FOR_EACH (suspect, suspects)
		if (suspect->cause == CAUSE_CONTENTION && suspect->object >= 0 &&
		    is_station(run, suspect->object))
			add_ceiling(&ceilings, run, suspect->object);
	RANK_BY(&ceilings, serial_ns);
	return ceilings;
}
