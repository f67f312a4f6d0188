/* Suspects among the time that looks like work: each waste is one, and its edit removes it. */
#include "dump/model/3-suspects/inquest.h"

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

void suspect_waste(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;

	FOR_EACH (entry, &run->entries) {
		if (!(entry_waste(run, entry) || entry_goes_with_waste(run, entry)) ||
		    !entry_is_selected(run, entry))
			continue;
		const struct waste *waste =
			&run->profile->wastes.items[entry_activity(run, entry)->waste];
		struct suspect *suspect = suspect_of(inquest, waste);

		suspect_take(inquest, suspect, entry, EDIT_SCALE, waste->origin.left);
		/* To take and release a lock is not to hold it, unless one library call does all
		 * three. */
		if (waste->kind == WASTE_CONTENTION && waste->object >= 0 &&
		    !run->profile->objects.items[waste->object].known)
			suspect->clues.items[suspect->clues.count - 1].time_ns *= SLIGHT;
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
}
