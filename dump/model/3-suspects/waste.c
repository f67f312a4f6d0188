/* Suspects among the time that looks like work: each waste is one, and its edit removes it. */
#include "dump/analysis/ranking.h"
#include "dump/model/3-suspects/inquest.h"

#include <math.h>
#include <stdlib.h>

/* The waste of a lock that is also waited for joins that lock's suspect. */
static struct suspect *suspect_of(struct inquest *inquest, const struct waste *waste)
{
	const struct profile *profile = inquest->run->profile;
	int32_t index = (int32_t)(waste - profile->wastes.items);
	int32_t lock =
		waste->object >= 0 ? waste->object : lock_in_function(profile, waste->function);
	struct suspect *suspect =
		suspect_for(inquest, cause_of_waste(waste->kind), REMEDY_USUAL, waste->object,
			    waste->kind == WASTE_CONTENTION ? lock : index);

	suspect->waste = index;
	suspect->is_rough |= waste->kind != WASTE_CONTENTION;
	if (suspect->object < 0 && waste->function >= 0)
		suspect->function = waste->function;
	if (waste->origin.form) {
		suspect->function = waste->function;
		suspect->location = waste->origin.location;
	}
	return suspect;
}

/* To take and release a lock is not to hold it, unless one library call does all three. */
static bool shows_place(const struct profile *profile, const struct waste *waste)
{
	return waste->kind != WASTE_CONTENTION || waste->object < 0 ||
	       profile->objects.items[waste->object].known;
}

static bool is_plain_work(const struct model_run *run, const struct entry *entry)
{
	return entry->key.stance == STANCE_WORKING && !waste_behind(run, entry);
}

/* The threads that waste time on a lock also work faster once its data stays in their caches. */
static void spare_guarded_data(const struct model_run *run, struct suspect *suspect)
{
	struct {
		double wasted_ns, work_ns;
	} *lanes = xcalloc(run->lanes.count, sizeof(*lanes));
	double wasted_ns = 0;

	FOR_EACH (entry, &run->entries) {
		if (is_plain_work(run, entry))
			lanes[entry->lane].work_ns += entry->time_ns;
		else if (entry_waste(run, entry) == &run->profile->wastes.items[suspect->waste] &&
			 entry_is_selected(run, entry))
			lanes[entry->lane].wasted_ns += entry->time_ns;
	}
	for (size_t i = 0; i < run->lanes.count; i++)
		wasted_ns += lanes[i].wasted_ns;
	suspect->is_rough |= wasted_ns > SIZEABLE * (run->busy_ns - wasted_ns);
	FOR_EACH (entry, &run->entries) {
		double spared = share_of(GUARDED_DATA_SHARE * lanes[entry->lane].wasted_ns,
					 lanes[entry->lane].work_ns);

		if (spared > 0 && is_plain_work(run, entry))
			VECTOR_PUSH(&suspect->edits,
				    {EDIT_SCALE, (int32_t)(entry - run->entries.items),
				     1 - fmin(spared, MAJORITY)});
	}
	free(lanes);
}

void suspect_waste(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;

	FOR_EACH (entry, &run->entries) {
		const struct waste *waste = waste_behind(run, entry);

		if (!waste || !entry_is_selected(run, entry))
			continue;
		struct suspect *suspect = suspect_of(inquest, waste);

		suspect_take_with_clue(inquest, suspect, entry, EDIT_SCALE, waste->origin.left,
				       entry->seen_ns *
					       (shows_place(run->profile, waste) ? 1 : SLIGHT));
		suspect->lost_ns += entry_waste(run, entry) ? entry->seen_ns : 0;
		/* Whoever does not hand the pieces out has done more of them. */
		if (waste->kind == WASTE_GRANULARITY)
			VECTOR_PUSH(&suspect->edits, {EDIT_EVEN, entry_gang(run, entry), 1});
	}
	FOR_EACH (loss, &run->losses)
		if (loss_goes_with_waste(run, loss) && loss->key.cause == CAUSE_CONTENTION &&
		    entry_is_selected(run, &run->entries.items[loss->key.root]))
			inquest->suspects.items[inquest->owners[loss->key.root] - 1].lost_ns +=
				loss->unused_ns;
	FOR_EACH (suspect, &inquest->suspects)
		if (suspect->cause == CAUSE_CONTENTION && suspect->waste >= 0 &&
		    !run->profile->wastes.items[suspect->waste].origin.form)
			spare_guarded_data(run, suspect);
}
