/* Two crews that pass one job back and forth, and could work side by side on several. */
#include "dump/model/3-suspects/inquest.h"

#include <stdlib.h>

struct partner {
	int32_t crew;
	double alone_ns;   /* as the lead of a phase that other crews mostly sit out */
	double waiting_ns; /* for the other, while that works */
};

static bool leads_alone(const struct model_run *run, const struct phase *phase)
{
	if (phase->lead < 0 || phase->is_saturated)
		return false;
	FOR_EACH (index, &phase->gangs) {
		const struct gang *gang = &run->gangs.items[*index];

		if (*index != phase->lead && !crew_follows(run, gang->crew) &&
		    gang->engaged_ns > MAJORITY * phase->wall_ns)
			return false;
	}
	return true;
}

/* The two crews that work alone for longest, the longer first. */
static void find_partners(const struct model_run *run, struct partner pair[2])
{
	double *alone_ns = xcalloc(run->crews.list.count, sizeof(*alone_ns));

	FOR_EACH (phase, &run->phases)
		if (leads_alone(run, phase))
			alone_ns[run->gangs.items[phase->lead].crew] += phase->wall_ns;
	for (int32_t crew = 0; crew < (int32_t)run->crews.list.count; crew++) {
		if (alone_ns[crew] > pair[1].alone_ns)
			pair[1] = (struct partner){.crew = crew, .alone_ns = alone_ns[crew]};
		if (pair[1].alone_ns > pair[0].alone_ns) {
			pair[1] = pair[0];
			pair[0] = (struct partner){.crew = crew, .alone_ns = alone_ns[crew]};
		}
	}
	free(alone_ns);
}

/* Returns how often the waiting changed sides. */
static int measure_turns(const struct model_run *run, struct partner pair[2])
{
	struct stances stances;
	int last_side = -1;
	int turns = 0;

	stances_open(&stances, &run->survey, &run->crews, &run->roles, &run->load);
	while (stances_next(&stances)) {
		for (size_t i = 0; i < stances.cursor.samples.count; i++) {
			const struct reading *reading = &stances.readings[i];
			int side = reading->crew == pair[1].crew;

			if (reading->stance != STANCE_STARVED || reading->crew != pair[side].crew ||
			    reading->supplier != pair[!side].crew)
				continue;
			pair[side].waiting_ns +=
				stances.cursor.duration_ns / run->staffs[reading->crew].width;
			turns += side != last_side;
			last_side = side;
		}
	}
	stances_close(&stances);
	return turns;
}

/* The lesser one's turns would pass while the other works. */
void suspect_turns(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	struct partner pair[2] = {0};

	find_partners(run, pair);
	if (pair[1].alone_ns < SIZEABLE * run->survey.wall_ns ||
	    run->staffs[pair[0].crew].width + run->staffs[pair[1].crew].width > run->cpus ||
	    measure_turns(run, pair) < 2 * MANY_TURNS ||
	    pair[0].waiting_ns < MAJORITY * pair[1].alone_ns ||
	    pair[1].waiting_ns < MAJORITY * pair[0].alone_ns)
		return;
	struct suspect *suspect =
		suspect_for(inquest, CAUSE_SERIAL, REMEDY_OVERLAP, PROFILE_NONE, PROFILE_NONE);

	suspect->wall_ns = pair[0].alone_ns + pair[1].alone_ns;
	suspect->lost_ns = 2 * pair[1].alone_ns;
	FOR_EACH (entry, &run->entries) {
		const struct phase *phase = &run->phases.items[entry->key.phase];
		int32_t index = (int32_t)(entry - run->entries.items);

		if (entry_gang(run, entry) != phase->lead || !leads_alone(run, phase) ||
		    !entry_is_selected(run, entry))
			continue;
		if (entry->key.crew == pair[0].crew)
			VECTOR_PUSH(&suspect->clues, {index, entry->seen_ns});
		if (entry->key.crew == pair[1].crew)
			VECTOR_PUSH(&suspect->edits, {EDIT_SCALE, index, 0});
	}
}
