#include "dump/profile/cursor.h"

#include <stdlib.h>

void cursor_open(struct cursor *cursor, const struct view *view)
{
	size_t threads = view->profile->threads.count;

	*cursor = (struct cursor){
		.view = view,
		.samples = {xcalloc(threads, sizeof(struct sample)), 0, threads},
		.places = xcalloc(threads, sizeof(*cursor->places)),
	};
}

static void apply_change(struct cursor *cursor, const struct sample *change)
{
	struct sample *samples = cursor->samples.items;
	int32_t *place = &cursor->places[change->thread];

	if (*place)
		cursor->counts[cursor_activity(cursor, &samples[*place - 1])->state]--;
	if (change->activity >= 0) {
		if (!*place)
			*place = (int32_t)++cursor->samples.count;
		samples[*place - 1] = *change;
		cursor->counts[cursor_activity(cursor, change)->state]++;
	} else if (*place) {
		struct sample last = samples[--cursor->samples.count];

		samples[*place - 1] = last;
		cursor->places[last.thread] = *place;
		*place = 0;
	}
}

bool cursor_next(struct cursor *cursor)
{
	const struct view *view = cursor->view;
	const struct profile *profile = view->profile;

	while (cursor->next_snapshot < profile->snapshots.count) {
		const struct snapshot *snapshot =
			&profile->snapshots.items[cursor->next_snapshot++];
		int64_t start_ns = snapshot->start_ns;
		int64_t end_ns = start_ns + snapshot->duration_ns;

		if (start_ns >= view->to_ns)
			break;
		for (uint32_t i = 0; i < snapshot->change_count; i++)
			apply_change(cursor, &profile->changes.items[snapshot->first_change + i]);
		start_ns = start_ns > view->from_ns ? start_ns : view->from_ns;
		end_ns = end_ns < view->to_ns ? end_ns : view->to_ns;
		if (end_ns <= start_ns || snapshot->stage == STAGE_PAUSED ||
		    (view->stage >= 0 && snapshot->stage != view->stage))
			continue;
		cursor->start_ns = start_ns;
		cursor->end_ns = end_ns;
		cursor->duration_ns = (double)(end_ns - start_ns);
		cursor->stage = snapshot->stage;
		return true;
	}
	return false;
}

void cursor_close(struct cursor *cursor)
{
	free(cursor->samples.items);
	free(cursor->places);
}
