#include "dump/model/1-run/survey.h"

#include "dump/analysis/ranking.h"
#include "lib/common/intern.h"

#include <stdlib.h>

/* `latest` is the place of the thread's last habit, which it mostly still has. */
static struct habit *find_habit(struct survey *survey, struct intern *places,
				const struct sample *sample, size_t *latest, int64_t moment_ns)
{
	struct life *life = &survey->lives[sample->thread];
	int32_t key[] = {sample->thread, sample->activity};

	if (life->habits.count > 0 && life->habits.items[*latest].activity == sample->activity)
		return &life->habits.items[*latest];
	size_t *place = intern_entry(places, key, sizeof(key));

	if (!*place) {
		VECTOR_PUSH(&life->habits,
			    {sample->activity, survey->paths.of_activity[sample->activity],
			     .first_ns = moment_ns});
		*place = life->habits.count;
	}
	*latest = *place - 1;
	return &life->habits.items[*latest];
}

static void sum_up(struct survey *survey, struct life *life)
{
	life->first_ns = INT64_MAX;
	FOR_EACH (habit, &life->habits) {
		life->seen_ns += habit->time_ns;
		if (habit_activity(survey, habit)->reason == REASON_NONE)
			life->working_ns += habit->time_ns;
		life->first_ns =
			habit->first_ns < life->first_ns ? habit->first_ns : life->first_ns;
		life->last_ns = habit->last_ns > life->last_ns ? habit->last_ns : life->last_ns;
	}
	survey->working_ns += life->working_ns;
}

struct survey survey_take(const struct view *view)
{
	size_t threads = view->profile->threads.count;
	struct survey survey = {view, view->profile, paths_build(view->profile),
				.lives = xcalloc(threads, sizeof(struct life))};
	struct intern places = INTERN_WITH(size_t);
	size_t *latest = xcalloc(threads, sizeof(*latest));
	struct cursor cursor;

	for (cursor_open(&cursor, view); cursor_next(&cursor);) {
		FOR_EACH (sample, &cursor.samples) {
			struct habit *habit = find_habit(&survey, &places, sample,
							 &latest[sample->thread], cursor.start_ns);

			habit->time_ns += cursor.duration_ns;
			habit->last_ns = cursor.end_ns;
		}
		survey.snapshots++;
		survey.wall_ns += cursor.duration_ns;
		survey.end_ns = cursor.end_ns;
	}
	survey.snapshot_ns = share_of(survey.wall_ns, (double)survey.snapshots);
	for (size_t i = 0; i < threads; i++)
		sum_up(&survey, &survey.lives[i]);
	cursor_close(&cursor);
	intern_clear(&places);
	free(latest);
	return survey;
}

void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->profile->threads.count; i++)
		free(survey->lives[i].habits.items);
	free(survey->lives);
	paths_free(&survey->paths);
}
