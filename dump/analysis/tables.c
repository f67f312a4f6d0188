#include "dump/analysis/tables.h"

#include "dump/analysis/ranking.h"

#include <math.h>

thread_table threads_tabulate(const struct view *view, const struct weights *weights)
{
	thread_table table = {0};

	for (int32_t i = 0; i < (int32_t)view->profile->threads.count; i++) {
		const struct thread *thread = &view->profile->threads.items[i];
		struct thread_row row = {
			.name = thread->name,
			.thread = i,
			.count = (double)thread->count,
			.user_ns = view->whole_run ? (double)thread->user_ns : NAN,
			.system_ns = view->whole_run ? (double)thread->system_ns : NAN,
		};
		double seen_ns = 0;

		for (int state = 0; state < STATE_COUNT; state++) {
			row.state_ns[state] = view->whole_run ? (double)thread->state_ns[state]
							      : weights->thread_state_ns[i][state];
			seen_ns += row.state_ns[state];
		}
		if (view->threads[i] && (view->whole_run || seen_ns > 0))
			VECTOR_PUSH(&table, row);
	}
	RANK_BY(&table, state_ns[STATE_BUSY]);
	return table;
}

/* The place in a table of the row with this key, which is the table's length if it is new. */
static size_t place_of(struct intern *places, int32_t first, int32_t second, int32_t third)
{
	int32_t key[] = {first, second, third};

	return (size_t)intern_add(places, key, sizeof(key), NULL);
}

thread_table groups_tabulate(const struct profile *profile, const thread_table *threads)
{
	struct intern places = {0};
	thread_table table = {0};

	FOR_EACH (thread, threads) {
		int32_t group = profile->threads.items[thread->thread].group;
		size_t place = place_of(&places, group, group < 0 ? thread->thread : 0, 0);

		if (place == table.count)
			VECTOR_PUSH(&table, {.name = group < 0 ? thread->name
							       : profile->groups.items[group].name,
					     .thread = thread->thread});
		struct thread_row *row = &table.items[place];

		row->count += thread->count;
		row->user_ns += thread->user_ns;
		row->system_ns += thread->system_ns;
		for (int state = 0; state < STATE_COUNT; state++)
			row->state_ns[state] += thread->state_ns[state];
	}
	intern_clear(&places);
	RANK_BY(&table, state_ns[STATE_BUSY]);
	return table;
}

region_table regions_tabulate(const struct view *view)
{
	struct intern places = {0};
	region_table table = {0};

	FOR_EACH_EXACT_STAGE (stage, view) {
		FOR_EACH (region, &stage->regions) {
			size_t place = place_of(&places, region->function, 0, 0);

			if (place == table.count)
				VECTOR_PUSH(&table, {.function = region->function});
			struct region_row *row = &table.items[place];

			row->executions += (double)region->executions;
			row->wall_ns += (double)region->wall_ns;
			row->members += (double)region->members;
			row->team_ns += (double)region->team_ns;
			row->work_ns += (double)region->work_ns;
			row->barrier_ns += (double)region->barrier_ns;
			row->lock_ns += (double)region->lock_ns;
			row->task_ns += (double)region->task_ns;
		}
	}
	intern_clear(&places);
	RANK_BY(&table, wall_ns);
	return table;
}

kernel_wait_table kernel_waits_tabulate(const struct weights *weights)
{
	const struct profile *profile = weights->profile;
	struct intern places = {0};
	kernel_wait_table table = {0};

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];
		double time_ns = weights->activities[i].during.time_ns;

		if (activity->reason <= REASON_OBJECT || time_ns == 0)
			continue;
		int32_t location = activity_culprit(profile, activity);
		size_t place = place_of(&places, (int32_t)activity->reason, activity->target,
					location_function(profile, location));

		if (place == table.count)
			VECTOR_PUSH(&table, {activity->reason, activity->target, location, 0});
		table.items[place].blocked_ns += time_ns;
	}
	intern_clear(&places);
	RANK_BY(&table, blocked_ns);
	return table;
}
