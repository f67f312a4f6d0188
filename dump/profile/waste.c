#include "dump/profile/waste.h"

#include "dump/profile/cursor.h"

#include <stdlib.h>
#include <string.h>

const char *waste_kind_name(enum waste_kind kind)
{
#define NAME(enumerator, name) name,
	static const char *const names[] = {WASTE_KINDS(NAME)};
#undef NAME
	return names[kind];
}

int32_t profile_add_waste(struct profile *profile, struct waste waste)
{
	FOR_EACH (known, &profile->wastes)
		if (known->kind == waste.kind && strcmp(known->name, waste.name) == 0)
			return (int32_t)(known - profile->wastes.items);
	waste.name = profile_keep_string(profile, waste.name, strlen(waste.name));
	VECTOR_PUSH(&profile->wastes, waste);
	return (int32_t)profile->wastes.count - 1;
}

/* The totals come from more snapshots than the series has, so move a share and not a sum. */
void profile_move_busy_time(struct profile *profile, const double *shares, enum thread_state state)
{
	struct busy_time {
		double all_ns, moved_ns;
	} *times = xcalloc(profile->threads.count, sizeof(*times));
	struct problem none = {0};
	struct view view;
	struct cursor cursor;

	view_open(&view, profile, &(struct selection){0}, &none);
	for (cursor_open(&cursor, &view); cursor_next(&cursor);) {
		FOR_EACH (sample, &cursor.samples) {
			if (cursor_activity(&cursor, sample)->state != STATE_BUSY)
				continue;
			times[sample->thread].all_ns += cursor.duration_ns;
			times[sample->thread].moved_ns +=
				cursor.duration_ns * shares[sample->activity];
		}
	}
	cursor_close(&cursor);
	view_close(&view);
	for (size_t i = 0; i < profile->threads.count; i++) {
		int64_t *state_ns = profile->threads.items[i].state_ns;
		double share = times[i].all_ns > 0 ? times[i].moved_ns / times[i].all_ns : 0;
		int64_t moved_ns = (int64_t)((double)state_ns[STATE_BUSY] * share);

		state_ns[STATE_BUSY] -= moved_ns;
		state_ns[state] += moved_ns;
	}
	free(times);
}

/* A thread's latest change as it was recorded, and the activity that the new series gives it. */
struct dealt {
	struct sample recorded;
	int32_t shown;
	bool is_listed;
	double owed_ns; /* of waste */
};

struct dealer {
	const double *shares;
	const int32_t *twins; /* for each recorded activity, or 0 */
	struct dealt *threads;
	index_list split; /* threads whose activity may have a twin */
	__typeof__(((struct profile *)0)->changes) changes;
};

static bool has_twin(const struct dealer *dealer, int32_t activity)
{
	return activity >= 0 && dealer->twins[activity];
}

static void copy_change(struct dealer *dealer, struct sample change)
{
	struct dealt *thread = &dealer->threads[change.thread];

	thread->recorded = change;
	thread->shown = PROFILE_NONE;
	if (!has_twin(dealer, change.activity)) {
		VECTOR_PUSH(&dealer->changes, change);
	} else if (!thread->is_listed) {
		thread->is_listed = true;
		VECTOR_PUSH(&dealer->split, change.thread);
	}
}

static void deal_snapshot(struct dealer *dealer, double duration_ns)
{
	for (size_t i = dealer->split.count; i-- > 0;) {
		struct dealt *thread = &dealer->threads[dealer->split.items[i]];
		struct sample change = thread->recorded;

		if (!has_twin(dealer, change.activity)) {
			thread->is_listed = false;
			dealer->split.items[i] = dealer->split.items[--dealer->split.count];
			continue;
		}
		thread->owed_ns += dealer->shares[change.activity] * duration_ns;
		if (thread->owed_ns > duration_ns / 2) {
			thread->owed_ns -= duration_ns;
			change.activity = dealer->twins[change.activity];
		}
		if (change.activity != thread->shown)
			VECTOR_PUSH(&dealer->changes, change);
		thread->shown = change.activity;
	}
}

static void deal_samples(struct profile *profile, const double *shares, const int32_t *twins)
{
	struct dealer dealer = {shares, twins,
				.threads = xcalloc(profile->threads.count, sizeof(struct dealt))};

	FOR_EACH (snapshot, &profile->snapshots) {
		uint32_t first = (uint32_t)dealer.changes.count;

		for (uint32_t i = 0; i < snapshot->change_count; i++)
			copy_change(&dealer, profile->changes.items[snapshot->first_change + i]);
		deal_snapshot(&dealer, (double)snapshot->duration_ns);
		snapshot->first_change = first;
		snapshot->change_count = (uint32_t)dealer.changes.count - first;
	}
	free(profile->changes.items);
	profile->changes = dealer.changes;
	free(dealer.threads);
	free(dealer.split.items);
}

void profile_declare_waste(struct profile *profile, const struct wasted_part *parts)
{
	size_t count = profile->activities.count;
	double *shares = xcalloc(count, sizeof(*shares));
	int32_t *twins = xcalloc(count, sizeof(*twins));
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (profile->activities.items[i].state == STATE_BUSY && parts[i].share > 0) {
			shares[i] = parts[i].share < 1 ? parts[i].share : 1;
			any = true;
		}
	}
	if (any)
		profile_move_busy_time(profile, shares, STATE_WASTING);
	for (size_t i = 0; i < count; i++) {
		struct activity wasting = profile->activities.items[i];

		wasting.state = STATE_WASTING;
		wasting.waste = parts[i].waste;
		if (shares[i] == 1) {
			profile->activities.items[i] = wasting;
		} else if (shares[i] > 0) {
			twins[i] = (int32_t)profile->activities.count;
			VECTOR_PUSH(&profile->activities, wasting);
		}
	}
	if (profile->activities.count > count)
		deal_samples(profile, shares, twins);
	free(shares);
	free(twins);
}
