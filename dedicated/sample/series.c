#include "dedicated/sample/series.h"

#include "lib/contract/profile.h"

#include <stdlib.h>
#include <string.h>

/* Thinning stops at this share of the limits. */
#define THINNED_SHARE 0.7

static int compare_rows(const void *left, const void *right)
{
	return ((const struct series_row *)left)->thread -
	       ((const struct series_row *)right)->thread;
}

void series_append(struct series *series, uint64_t duration_ns, int stage, struct series_row *rows,
		   size_t count)
{
	size_t snapshots = series->snapshots.count;
	size_t sorted = 1;
	struct series_snapshot *last = snapshots ? &series->snapshots.items[snapshots - 1] : NULL;

	series->duration_ns += duration_ns;
	if (last && stage == STAGE_PAUSED && last->stage == STAGE_PAUSED) {
		last->duration_ns += duration_ns;
		return;
	}
	while (sorted < count && rows[sorted - 1].thread < rows[sorted].thread)
		sorted++;
	if (sorted < count)
		qsort(rows, count, sizeof(*rows), compare_rows);
	VECTOR_PUSH(&series->snapshots, {duration_ns, series->rows.count, count, (int16_t)stage});
	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&series->rows, rows[i]);
}

void series_resolve(struct series *series, int32_t thread, int32_t awaited, uint64_t lasted_ns)
{
	struct series_row wanted = {.thread = thread};
	uint64_t age_ns = 0;

	for (size_t i = series->snapshots.count; i-- > 0 && age_ns <= lasted_ns;) {
		const struct series_snapshot *snapshot = &series->snapshots.items[i];

		age_ns += snapshot->duration_ns;

		if (!snapshot->row_count)
			continue;

		struct series_row *row = bsearch(&wanted, &series->rows.items[snapshot->first_row],
						 snapshot->row_count, sizeof(wanted), compare_rows);

		if (row && row->awaited == AWAITED_NEVER)
			row->awaited = awaited;
	}
}

static double fullness(size_t snapshots, size_t rows)
{
	double by_snapshots = (double)snapshots / MAX_SERIES_SNAPSHOTS;
	double by_rows = (double)rows / MAX_SERIES_ROWS;

	return by_snapshots > by_rows ? by_snapshots : by_rows;
}

/*
 * Spared snapshots may fill `share` of the limits; later triggers get the ordinary resolution. The
 * latest stretch is spared too, for a trigger that is yet to come.
 */
static bool *choose_spared(const struct series *series, double share, const uint64_t *triggers,
			   size_t trigger_count, uint64_t start_ns)
{
	bool *spared = xcalloc(series->snapshots.count, sizeof(*spared));
	uint64_t time_ns = start_ns;
	size_t next = 0;
	size_t snapshots = 0;
	size_t rows = 0;

	for (size_t i = 0; i < series->snapshots.count; i++) {
		const struct series_snapshot *snapshot = &series->snapshots.items[i];

		while (next < trigger_count && triggers[next] < time_ns)
			next++;
		time_ns += snapshot->duration_ns;

		uint64_t moment_ns =
			next < trigger_count ? triggers[next] : start_ns + series->duration_ns;

		bool is_latest =
			start_ns + series->duration_ns < time_ns + series->spared_latest_ns;

		spared[i] = (moment_ns < time_ns + SPARED_NS || is_latest) &&
			    fullness(snapshots + 1, rows + snapshot->row_count) < share;
		snapshots += spared[i];
		rows += spared[i] ? snapshot->row_count : 0;
	}
	return spared;
}

/* Of the snapshots from `run` on that last `duration_ns`, the one that covers the middle. */
static struct series_snapshot middle_of(const struct series_snapshot *run, uint64_t duration_ns)
{
	for (uint64_t passed_ns = run->duration_ns; passed_ns < duration_ns / 2;)
		passed_ns += (++run)->duration_ns;
	return *run;
}

static void merge_to_quantum(struct series *series, const bool *spared, bool across_stages)
{
	struct series_snapshot *snapshots = series->snapshots.items;
	size_t count = series->snapshots.count;
	size_t kept = 0;
	size_t kept_rows = 0;

	for (size_t first = 0, end; first < count; first = end) {
		uint64_t duration_ns = snapshots[first].duration_ns;

		for (end = first + 1;
		     end < count && !spared[first] && !spared[end] &&
		     (across_stages || snapshots[end].stage == snapshots[first].stage) &&
		     duration_ns + snapshots[end].duration_ns / 2 < series->quantum_ns;
		     end++)
			duration_ns += snapshots[end].duration_ns;

		struct series_snapshot chosen = middle_of(&snapshots[first], duration_ns);

		if (chosen.row_count)
			memmove(&series->rows.items[kept_rows],
				&series->rows.items[chosen.first_row],
				chosen.row_count * sizeof(struct series_row));
		snapshots[kept++] = (struct series_snapshot){duration_ns, kept_rows,
							     chosen.row_count, chosen.stage};
		kept_rows += chosen.row_count;
	}
	series->snapshots.count = kept;
	series->rows.count = kept_rows;
}

static int32_t move_entry(struct intern *to, const struct intern *from, int32_t id)
{
	return id < 0 ? id : intern_add(to, intern_key(from, id), intern_key_bytes(from, id), NULL);
}

static void drop_unused_entries(struct series *series)
{
	struct intern activities = {0};
	struct intern thread_sets = {0};

	for (size_t i = 0; i < series->rows.count; i++) {
		struct series_row *row = &series->rows.items[i];

		row->activity = move_entry(&activities, &series->activities, row->activity);
		row->awaited = move_entry(&thread_sets, &series->thread_sets, row->awaited);
	}
	intern_clear(&series->activities);
	intern_clear(&series->thread_sets);
	series->activities = activities;
	series->thread_sets = thread_sets;
}

void series_thin(struct series *series, double share, const uint64_t *triggers,
		 size_t trigger_count, uint64_t start_ns)
{
	/* Stages that change faster than the quantum can only be sampled, like everything else. */
	const unsigned passes_within_stages = 4;

	for (unsigned pass = 0; fullness(series->snapshots.count, series->rows.count) > share &&
				series->quantum_ns <= 2 * series->duration_ns;
	     pass++) {
		bool *spared = choose_spared(series, share / 2, triggers, trigger_count, start_ns);
		uint64_t mean_ns = series->duration_ns / series->snapshots.count;

		if (pass > 0 && pass != passes_within_stages)
			series->quantum_ns += series->quantum_ns / 2 + 1;
		if (!series->quantum_ns)
			series->quantum_ns = 2 * mean_ns;
		merge_to_quantum(series, spared, pass >= passes_within_stages);
		free(spared);
	}
	drop_unused_entries(series);
}

void series_bound(struct series *series, const uint64_t *triggers, size_t trigger_count,
		  uint64_t start_ns)
{
	if (fullness(series->snapshots.count, series->rows.count) >= 1)
		series_thin(series, THINNED_SHARE, triggers, trigger_count, start_ns);
}

void series_set_duration(struct series *series, uint64_t duration_ns)
{
	while (series->snapshots.count) {
		struct series_snapshot *last =
			&series->snapshots.items[series->snapshots.count - 1];
		uint64_t before_ns = series->duration_ns - last->duration_ns;

		if (before_ns < duration_ns) {
			last->duration_ns = duration_ns - before_ns;
			series->duration_ns = duration_ns;
			return;
		}
		series->duration_ns = before_ns;
		series->rows.count = last->first_row;
		series->snapshots.count--;
	}
	if (duration_ns)
		series_append(series, duration_ns, 0, NULL, 0);
}

void series_copy(struct series *copy, const struct series *series)
{
	*copy = *series;
	VECTOR_COPY(&copy->snapshots, &series->snapshots);
	VECTOR_COPY(&copy->rows, &series->rows);
	intern_copy(&copy->activities, &series->activities);
	intern_copy(&copy->thread_sets, &series->thread_sets);
}

void series_free(struct series *series)
{
	free(series->snapshots.items);
	free(series->rows.items);
	intern_clear(&series->activities);
	intern_clear(&series->thread_sets);
}
