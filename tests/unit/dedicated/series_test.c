#include "dedicated/sample/series.h"
#include "lib/contract/basics.h"
#include "lib/contract/profile.h"
#include "tests/unit/suite.h"

#define HOUR_NS (3600 * NS_PER_S)
#define DAY_NS (24 * HOUR_NS)
#define MAX_THREADS 2000

/* What is generated: a thread works for a share of each hour that grows through the day. */
struct generated_activity {
	uint32_t works;
	uint32_t minute;
};

struct day {
	struct series series;
	size_t most_rows;
	size_t most_snapshots;
};

static double working_share(uint64_t time_ns)
{
	uint64_t hour = time_ns / HOUR_NS;

	return 0.1 + 0.8 * (double)hour / 23;
}

static int stage_at(uint64_t time_ns)
{
	return (int)(time_ns / HOUR_NS);
}

static void add_snapshot(struct series *series, uint64_t duration_ns, size_t threads)
{
	static struct series_row rows[MAX_THREADS];
	uint64_t time_ns = series->duration_ns;
	int32_t ids[2];

	for (uint32_t works = 0; works < 2; works++)
		ids[works] =
			intern_add(&series->activities,
				   &(struct generated_activity){works, time_ns / (60 * NS_PER_S)},
				   sizeof(struct generated_activity), NULL);
	for (size_t i = 0; i < threads; i++)
		rows[i] = (struct series_row){i, 0, ids[drand48() < working_share(time_ns)],
					      AWAITED_UNKNOWN};
	series_append(series, duration_ns, stage_at(time_ns), rows, threads);
}

static struct day generate_day(size_t threads, uint64_t interval_ns, const uint64_t *trigger_ns)
{
	struct day day = {0};
	struct series *series = &day.series;

	srand48(1);
	while (series->duration_ns < DAY_NS) {
		add_snapshot(series, (uint64_t)((double)interval_ns * (0.5 + drand48())), threads);
		if (series->rows.count > day.most_rows)
			day.most_rows = series->rows.count;
		if (series->snapshots.count > day.most_snapshots)
			day.most_snapshots = series->snapshots.count;
		series_bound(series, trigger_ns, trigger_ns && *trigger_ns < series->duration_ns,
			     0);
	}
	series_set_duration(series, DAY_NS);
	return day;
}

/* Each hour keeps its length, its share of work, and about as many snapshots as any other. */
static void check_hours(const struct series *series, size_t threads)
{
	struct {
		double duration_ns, working_ns, snapshots;
	} hours[24] = {0};
	uint64_t time_ns = 0;
	bool rows_are_in_place = true;

	for (size_t i = 0; i < series->snapshots.count; i++) {
		const struct series_snapshot *snapshot = &series->snapshots.items[i];

		hours[snapshot->stage].duration_ns += (double)snapshot->duration_ns;
		hours[snapshot->stage].snapshots++;
		rows_are_in_place &= snapshot->row_count == threads;
		for (size_t k = 0; k < snapshot->row_count; k++) {
			const struct series_row *row = &series->rows.items[snapshot->first_row + k];
			const struct generated_activity *activity =
				intern_key(&series->activities, row->activity);

			rows_are_in_place &= row->thread == k &&
					     activity->minute / 60 == (uint32_t)snapshot->stage;
			hours[snapshot->stage].working_ns +=
				(double)(activity->works * snapshot->duration_ns);
		}
		time_ns += snapshot->duration_ns;
	}
	CU_ASSERT(rows_are_in_place);
	CU_ASSERT_EQUAL(time_ns, DAY_NS);
	for (int hour = 0; hour < 24; hour++) {
		CU_ASSERT_DOUBLE_EQUAL(hours[hour].duration_ns / HOUR_NS, 1, 0.02);
		CU_ASSERT_DOUBLE_EQUAL(hours[hour].working_ns / (double)threads / HOUR_NS,
				       working_share(hour * HOUR_NS), 0.04);
		CU_ASSERT(hours[hour].snapshots > (double)series->snapshots.count / 24 / 3);
	}
}

static void check_day(size_t threads, uint64_t interval_ns)
{
	struct day day = generate_day(threads, interval_ns, NULL);

	CU_ASSERT(day.most_rows < MAX_SERIES_ROWS + threads);
	CU_ASSERT(day.most_snapshots <= MAX_SERIES_SNAPSHOTS);
	CU_ASSERT(day.series.rows.count > MAX_SERIES_ROWS / 4 ||
		  day.series.snapshots.count > MAX_SERIES_SNAPSHOTS / 4);
	check_hours(&day.series, threads);
	series_free(&day.series);
}

static void a_day_of_few_threads(void)
{
	check_day(2, 25 * NS_PER_MS);
}

static void a_day_of_many_threads(void)
{
	check_day(MAX_THREADS, 20 * NS_PER_S);
}

static void the_second_before_a_trigger_keeps_every_snapshot(void)
{
	const uint64_t trigger_ns = 5 * HOUR_NS / 2;
	const uint64_t interval_ns = 100 * NS_PER_MS;
	struct day day = generate_day(2, interval_ns, &trigger_ns);
	uint64_t time_ns = 0;
	size_t before_trigger = 0;

	for (size_t i = 0; i < day.series.snapshots.count && time_ns < trigger_ns; i++) {
		uint64_t duration_ns = day.series.snapshots.items[i].duration_ns;

		time_ns += duration_ns;
		if (time_ns + SPARED_NS > trigger_ns) {
			CU_ASSERT(duration_ns < 3 * interval_ns / 2);
			before_trigger++;
		}
	}
	CU_ASSERT(before_trigger > 6);
	series_free(&day.series);
}

static void a_stage_for_every_snapshot_is_bounded_too(void)
{
	struct series series = {0};

	for (unsigned i = 0; i < 4 * MAX_SERIES_SNAPSHOTS; i++) {
		series_append(&series, NS_PER_MS, (int)(i % 2), NULL, 0);
		series_bound(&series, NULL, 0, 0);
	}
	CU_ASSERT(series.snapshots.count < MAX_SERIES_SNAPSHOTS);

	uint64_t stage_ns[2] = {0};

	for (size_t i = 0; i < series.snapshots.count; i++)
		stage_ns[series.snapshots.items[i].stage] += series.snapshots.items[i].duration_ns;
	CU_ASSERT_EQUAL(stage_ns[0] + stage_ns[1], 4 * NS_PER_MS * MAX_SERIES_SNAPSHOTS);
	series_free(&series);
}

RUN_SUITE("series", TEST(a_day_of_few_threads), TEST(a_day_of_many_threads),
	  TEST(the_second_before_a_trigger_keeps_every_snapshot),
	  TEST(a_stage_for_every_snapshot_is_bounded_too))
