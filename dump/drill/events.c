#include "dump/drill/events.h"

#include "dump/analysis/ranking.h"
#include "lib/common/intern.h"

#include <stdlib.h>
#include <string.h>

bool event_is_allocation(const struct profile *profile, int32_t event)
{
	return strcmp(profile->events.items[event].name, "allocations") == 0;
}

struct activity event_activity(const struct event_count *row)
{
	return (struct activity){STATE_BUSY,   REASON_NONE,  row->context,   PROFILE_NONE,
				 PROFILE_NONE, PROFILE_NONE, DIRECTION_NONE, .waste = PROFILE_NONE};
}

static void add_count(struct event_row *row, struct intern *places, const struct profile *profile,
		      const struct event_count *counted)
{
	struct activity activity = event_activity(counted);
	int32_t location = activity_culprit(profile, &activity);
	int32_t key[] = {row->event, location_function(profile, location),
			 location < 0 ? 0 : profile->locations.items[location].line};
	size_t *place = intern_entry(places, key, sizeof(key));

	if (!*place) {
		VECTOR_PUSH(&row->sources, {.location = location});
		*place = row->sources.count;
	}
	row->sources.items[*place - 1].count += (double)counted->count;
	row->sources.items[*place - 1].amount += (double)counted->amount;
	row->count += (double)counted->count;
	row->amount += (double)counted->amount;
}

event_table events_tabulate(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct intern places = INTERN_WITH(size_t);
	event_table table = {0};

	if (view->no_events || profile->events.count == 0)
		return table;
	for (int32_t event = 0; event < (int32_t)profile->events.count; event++)
		VECTOR_PUSH(&table, {.event = event});
	FOR_EACH (stage, &profile->stages)
		FOR_EACH (counted, &stage->events)
			if (view_selects_event(view, stage, counted))
				add_count(&table.items[counted->event], &places, profile, counted);
	FOR_EACH (row, &table) {
		RANK_BY(&row->sources, amount);
		if (event_is_allocation(profile, row->event))
			RANK_BY(&row->sources, count);
	}
	intern_clear(&places);
	return table;
}

void events_free(event_table *table)
{
	FOR_EACH (row, table)
		free(row->sources.items);
	free(table->items);
}
