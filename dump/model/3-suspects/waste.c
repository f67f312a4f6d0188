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
	if (suspect->object < 0 && waste->function >= 0)
		suspect->function = waste->function;
	return suspect;
}

void suspect_waste(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;

	FOR_EACH (entry, &run->entries) {
		const struct waste *waste = entry_waste(run, entry);

		if (!waste || !entry_is_selected(run, entry))
			continue;
		struct suspect *suspect = suspect_of(inquest, waste);

		suspect_take(inquest, suspect, entry, EDIT_SCALE, 0);
		suspect->lost_ns += entry->seen_ns;
	}
}
