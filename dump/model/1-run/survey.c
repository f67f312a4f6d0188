#include "dump/model/1-run/survey.h"

#include "dump/analysis/ranking.h"
#include "lib/common/intern.h"

#include <stdlib.h>
#include <string.h>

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

static bool is_unknown_frame(const struct profile *profile, int32_t context)
{
	int32_t leaf = context < 0 ? PROFILE_NONE : profile->contexts.items[context].leaf;

	return leaf >= 0 &&
	       strcmp(function_name(profile, location_function(profile, leaf)), "[unknown]") == 0;
}

bool lacks_stack(const struct survey *survey, int32_t index)
{
	const struct profile *profile = survey->profile;
	const struct activity *activity = &profile->activities.items[index];
	int32_t leaf = activity_leaf(profile, activity);
	int32_t path = survey->paths.of_activity[index];

	if (leaf < 0 || path == ROOT_PATH || activity->reason == REASON_UNKNOWN)
		return true;
	const struct location *place = &profile->locations.items[leaf];
	const struct function *function = &profile->functions.items[place->function];

	return *function->name == '[' ||
	       is_unknown_frame(profile, profile->contexts.items[activity->context].parent) ||
	       (survey->paths.nodes.items[path].depth == 1 && place->line == 0 &&
		place->address == function->address && function->role == ROLE_PROGRAM);
}

static struct habit **usual_wait(struct intern *usuals, int32_t reason, int32_t object)
{
	return intern_entry(usuals, (int32_t[]){reason, object}, 2 * sizeof(int32_t));
}

static void note_usual(struct habit **usual, struct habit *habit)
{
	if (!*usual || habit->time_ns > (*usual)->time_ns)
		*usual = habit;
}

/* The thread's longest of the same kind. A sleep of unknown reason may be of any kind. */
static void find_likes(struct survey *survey, struct life *life)
{
	struct intern usuals = INTERN_WITH(struct habit *);

	FOR_EACH (habit, &life->habits) {
		const struct activity *wait = habit_activity(survey, habit);

		if (wait->reason == REASON_NONE || lacks_stack(survey, habit->activity))
			continue;
		note_usual(usual_wait(&usuals, wait->reason, wait->object), habit);
		if (wait->object < 0)
			note_usual(usual_wait(&usuals, REASON_UNKNOWN, PROFILE_NONE), habit);
	}
	FOR_EACH (habit, &life->habits) {
		const struct activity *wait = habit_activity(survey, habit);

		if (wait->reason == REASON_NONE || !lacks_stack(survey, habit->activity))
			continue;
		const struct habit *usual = *usual_wait(&usuals, wait->reason, wait->object);

		if (usual)
			survey->likes[habit->activity] = usual->activity;
	}
	intern_clear(&usuals);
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
	survey.likes = xcalloc(view->profile->activities.count, sizeof(*survey.likes));
	for (size_t i = 0; i < view->profile->activities.count; i++)
		survey.likes[i] = (int32_t)i;
	for (size_t i = 0; i < threads; i++) {
		sum_up(&survey, &survey.lives[i]);
		find_likes(&survey, &survey.lives[i]);
	}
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
	free(survey->likes);
	paths_free(&survey->paths);
}
