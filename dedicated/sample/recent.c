#include "dedicated/sample/recent.h"

#include <stdlib.h>
#include <string.h>

/* Returns each thread's new index, or -1. The order stays. */
static int32_t *drop_threads(struct facts *facts, size_t first_row, uint64_t from_ns)
{
	const struct series *series = &facts->series;
	int32_t *indexes = xcalloc(facts->threads.count, sizeof(*indexes));
	size_t kept = 0;

	for (size_t i = first_row; i < series->rows.count; i++)
		indexes[series->rows.items[i].thread] = 1;
	for (size_t i = 0; i < facts->threads.count; i++) {
		const struct thread_facts *thread = &facts->threads.items[i];
		/* The model takes the first thread for the one that started the rest. */
		bool stays = indexes[i] || i == 0 || !thread->end_ns || thread->end_ns > from_ns;

		indexes[i] = stays ? (int32_t)kept : -1;
		if (stays)
			facts->threads.items[kept++] = *thread;
	}
	facts->threads.count = kept;
	return indexes;
}

/* A holder that has exited is still awaited, so it stays too. */
static void spare_awaited(struct facts *facts, size_t first_row, uint64_t from_ns)
{
	const struct series *series = &facts->series;

	for (size_t i = first_row; i < series->rows.count; i++) {
		int32_t set = series->rows.items[i].awaited;

		if (set < 0)
			continue;
		const int32_t *threads = intern_key(&series->thread_sets, set);
		size_t count = intern_key_bytes(&series->thread_sets, set) / sizeof(*threads);

		for (size_t k = 0; k < count; k++) {
			uint64_t *end_ns = &facts->threads.items[threads[k]].end_ns;

			*end_ns = *end_ns && *end_ns <= from_ns ? from_ns + 1 : *end_ns;
		}
	}
}

static int32_t move_set(struct series *recent, const struct series *whole, int32_t set,
			const int32_t *indexes)
{
	if (set < 0)
		return set;
	size_t count = intern_key_bytes(&whole->thread_sets, set) / sizeof(int32_t);
	int32_t *threads = xmemdup(intern_key(&whole->thread_sets, set), count, sizeof(*threads));

	for (size_t i = 0; i < count; i++)
		threads[i] = indexes[threads[i]];
	set = intern_add(&recent->thread_sets, threads, count * sizeof(*threads), NULL);
	free(threads);
	return set;
}

static void cut_series(struct series *series, size_t first, uint64_t pause_ns,
		       const int32_t *indexes)
{
	struct series recent = {0};
	size_t first_row = series->snapshots.items[first].first_row;

	series_append(&recent, pause_ns, STAGE_PAUSED, NULL, 0);
	for (size_t i = first; i < series->snapshots.count; i++) {
		struct series_snapshot snapshot = series->snapshots.items[i];

		snapshot.first_row -= first_row;
		VECTOR_PUSH(&recent.snapshots, snapshot);
	}
	for (size_t i = first_row; i < series->rows.count; i++) {
		struct series_row row = series->rows.items[i];

		row.thread = (uint16_t)indexes[row.thread];
		row.awaited = move_set(&recent, series, row.awaited, indexes);
		row.activity = intern_add(&recent.activities,
					  intern_key(&series->activities, row.activity),
					  sizeof(struct activity), NULL);
		VECTOR_PUSH(&recent.rows, row);
	}
	recent.duration_ns = series->duration_ns;
	series_free(series);
	*series = recent;
}

static void cut_affinities(struct facts *facts, const int32_t *indexes)
{
	size_t kept = 0;

	for (size_t i = 0; i < facts->affinities.count; i++) {
		struct affinity_change change = facts->affinities.items[i];

		change.thread = indexes[change.thread];
		if (change.thread >= 0)
			facts->affinities.items[kept++] = change;
	}
	facts->affinities.count = kept;
}

/* The last that ended before the stretch stays, to tell where the next begins. */
static void cut_intervals(struct facts *facts, uint64_t from_ns)
{
	size_t first = 0;

	while (first + 1 < facts->intervals.count &&
	       facts->intervals.items[first + 1].end_ns <= from_ns)
		first++;
	if (!first)
		return;
	facts->intervals.count -= first;
	facts->interval_cpus.count -= first * facts->timed_cpus;
	memmove(facts->intervals.items, facts->intervals.items + first,
		facts->intervals.count * sizeof(*facts->intervals.items));
	memmove(facts->interval_cpus.items, facts->interval_cpus.items + first * facts->timed_cpus,
		facts->interval_cpus.count * sizeof(*facts->interval_cpus.items));
}

uint64_t facts_keep_recent(struct facts *facts, uint64_t length_ns)
{
	struct series *series = &facts->series;
	size_t first = series->snapshots.count;
	uint64_t kept_ns = 0;

	while (first > 0 && kept_ns < length_ns)
		kept_ns += series->snapshots.items[--first].duration_ns;
	if (!first)
		return 0;
	uint64_t pause_ns = series->duration_ns - kept_ns;
	uint64_t from_ns = facts->start_ns + pause_ns;
	size_t first_row = series->snapshots.items[first].first_row;

	spare_awaited(facts, first_row, from_ns);
	int32_t *indexes = drop_threads(facts, first_row, from_ns);

	cut_series(series, first, pause_ns, indexes);
	cut_affinities(facts, indexes);
	cut_intervals(facts, from_ns);
	intern_clear(&facts->counters);
	free(indexes);
	return pause_ns;
}
