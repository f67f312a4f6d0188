#include "dedicated/sample/recent.h"
#include "tests/unit/suite.h"

#define START_NS (1000 * NS_PER_S)

/* Thread N lives in second N, and waits there for thread 3; thread 0 lives throughout. */
static void make_run(struct facts *facts, int32_t seconds)
{
	facts_init(facts);
	facts->start_ns = START_NS;
	facts->timed_cpus = 1;
	int32_t holder =
		intern_add(&facts->series.thread_sets, &(int32_t){3}, sizeof(int32_t), NULL);

	for (int32_t second = 0; second < seconds; second++) {
		uint64_t end_ns = START_NS + (second + 1) * NS_PER_S;
		struct activity activity = {.target = second};
		int32_t id =
			intern_add(&facts->series.activities, &activity, sizeof(activity), NULL);
		struct series_row rows[] = {{0, 0, id, AWAITED_UNKNOWN}, {second, 0, id, holder}};

		VECTOR_PUSH(&facts->threads, {.tid = second, .end_ns = second ? end_ns : 0});
		VECTOR_PUSH(&facts->affinities, {end_ns, second, 0});
		VECTOR_PUSH(&facts->intervals, {.end_ns = end_ns});
		VECTOR_PUSH(&facts->interval_cpus, {{second}});
		series_append(&facts->series, NS_PER_S, 0, rows, second ? 2 : 1);
	}
}

static void a_short_run_stays_whole(void)
{
	struct facts facts;

	make_run(&facts, 10);
	CU_ASSERT_EQUAL(facts_keep_recent(&facts, 10 * NS_PER_S), 0);
	CU_ASSERT(facts.threads.count == 10 && facts.series.snapshots.count == 10);
	facts_free(&facts);
}

static void only_what_the_stretch_refers_to_stays(void)
{
	struct facts facts;
	const struct series *series = &facts.series;

	make_run(&facts, 100);
	CU_ASSERT_EQUAL(facts_keep_recent(&facts, 10 * NS_PER_S), 90 * NS_PER_S);
	CU_ASSERT_EQUAL(series->duration_ns, 100 * NS_PER_S);
	CU_ASSERT_FATAL(series->snapshots.count == 11 && facts.threads.count == 12);
	CU_ASSERT(series->snapshots.items[0].stage == STAGE_PAUSED &&
		  series->snapshots.items[0].duration_ns == 90 * NS_PER_S);
	CU_ASSERT(series->activities.count == 10 && facts.affinities.count == 12);
	for (int32_t i = 1; i <= 10; i++) {
		struct series_row row =
			series->rows.items[series->snapshots.items[i].first_row + 1];
		const struct activity *activity = intern_key(&series->activities, row.activity);
		const int32_t *holder = intern_key(&series->thread_sets, row.awaited);

		CU_ASSERT(facts.threads.items[row.thread].tid == 89 + i &&
			  activity->target == 89 + i);
		CU_ASSERT_EQUAL(facts.threads.items[*holder].tid, 3);
	}
	CU_ASSERT(facts.intervals.count == 11 && facts.interval_cpus.items[1].ns[CPU_BUSY] == 90);
	CU_ASSERT_EQUAL(facts.intervals.items[0].end_ns, START_NS + 90 * NS_PER_S);
	facts_free(&facts);
}

RUN_SUITE("recent", TEST(a_short_run_stays_whole), TEST(only_what_the_stretch_refers_to_stays))
