#include "dedicated/sample/reweigh.h"

#include "dedicated/sample/recording.h"

#include <math.h>
#include <stdlib.h>

/* Beyond this the threads' totals may have wrapped around. */
#define LONGEST_GAP_NS NS_PER_S
/* How far a total can be off when a thread has overwritten the transition that was wanted. */
#define SLACK_NS (10 * NS_PER_MS)
#define MAX_STRETCH 4.0
#define ROUNDS 6
/* What a window cannot make up is owed by the next, or else rare states would only ever shrink. */
#define MAX_OWED_SNAPSHOTS 3.0

void reweigh_note(struct window *window, const struct sighting *sighting, uint64_t previous_ns)
{
	struct window_snapshot *snapshot = &window->snapshots.items[window->snapshots.count - 1];
	struct timed_totals *timed = &sighting->task->timed;
	int64_t duration_ns = (int64_t)snapshot->duration_ns;
	bool follows = timed->until_ns == previous_ns && snapshot->duration_ns < LONGEST_GAP_NS;

	for (enum timed_state state = 0; state < TIMED_COUNT; state++) {
		bool is_in_state = sighting->seen.is_in[state];
		uint32_t total_ns = sighting->seen.timed_ns[state];
		int64_t exact_ns = (int32_t)(total_ns - timed->ns[state]);

		if (!follows || exact_ns < -(int64_t)SLACK_NS ||
		    exact_ns > duration_ns + (int64_t)SLACK_NS)
			exact_ns = is_in_state ? duration_ns : 0;
		snapshot->threads_in[state] += is_in_state;
		window->owed_ns[state] += (double)exact_ns;
		timed->ns[state] = total_ns;
	}
	timed->until_ns = snapshot->time_ns;
}

/* Thread time in the state, if the snapshots had these durations. */
static double shown_ns(const struct window *window, const double *durations_ns,
		       enum timed_state state)
{
	double sum_ns = 0;

	for (size_t i = 0; i < window->snapshots.count; i++)
		sum_ns += durations_ns[i] * window->snapshots.items[i].threads_in[state];
	return sum_ns;
}

/* The least change, by squares, that shows what is owed and keeps the length. */
static void tilt(const struct window *window, double *durations_ns, double length_ns,
		 enum timed_state state)
{
	const struct window_snapshot *snapshots = window->snapshots.items;
	double mean = shown_ns(window, durations_ns, state) / length_ns;
	double spread_ns = 0;
	double total_ns = 0;

	for (size_t i = 0; i < window->snapshots.count; i++)
		spread_ns += durations_ns[i] * pow(snapshots[i].threads_in[state] - mean, 2);
	if (spread_ns < 1)
		return;

	double slope = (window->owed_ns[state] - mean * length_ns) / spread_ns;

	for (size_t i = 0; i < window->snapshots.count; i++) {
		double taken_ns = (double)snapshots[i].duration_ns;

		durations_ns[i] *= 1 + slope * (snapshots[i].threads_in[state] - mean);
		durations_ns[i] =
			fmin(fmax(durations_ns[i], taken_ns / MAX_STRETCH), taken_ns * MAX_STRETCH);
		total_ns += durations_ns[i];
	}
	for (size_t i = 0; i < window->snapshots.count; i++)
		durations_ns[i] *= length_ns / total_ns;
}

static void carry_over(struct window *window, const double *durations_ns, double length_ns)
{
	double limit_ns = MAX_OWED_SNAPSHOTS * length_ns / (double)window->snapshots.count;

	for (enum timed_state state = 0; state < TIMED_COUNT; state++) {
		double left_ns = window->owed_ns[state] - shown_ns(window, durations_ns, state);

		window->owed_ns[state] =
			window->has_pause ? 0 : fmin(fmax(left_ns, -limit_ns), limit_ns);
	}
}

void reweigh_window(struct window *window)
{
	struct window_snapshot *snapshots = window->snapshots.items;
	size_t count = window->snapshots.count;
	double *durations_ns = xcalloc(count, sizeof(*durations_ns));
	uint64_t length_ns = 0;

	for (size_t i = 0; i < count; i++) {
		durations_ns[i] = (double)snapshots[i].duration_ns;
		length_ns += snapshots[i].duration_ns;
	}
	for (unsigned step = 0; !window->has_pause && step < ROUNDS * TIMED_COUNT; step++)
		tilt(window, durations_ns, (double)length_ns, step % TIMED_COUNT);
	carry_over(window, durations_ns, (double)length_ns);
	for (size_t i = 0; i < count; i++) {
		snapshots[i].duration_ns = i + 1 < count ? (uint64_t)durations_ns[i] : length_ns;
		length_ns -= snapshots[i].duration_ns;
	}
	free(durations_ns);
}
