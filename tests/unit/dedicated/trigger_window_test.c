/* Thinning a long series spares the time before each trigger. */
#include "dedicated/sample/series.h"
#include "tests/unit/suite.h"

#define STEP_NS 1000000ULL
#define START_NS 5000000000ULL
#define STEPS (6 * MAX_SERIES_SNAPSHOTS)

/* As the sampler does, it learns of a trigger only once that has happened. */
static struct series record(const uint64_t *triggers, size_t count)
{
	struct series series = {0};
	size_t known = 0;

	for (int32_t step = 0; step < (int32_t)STEPS; step++) {
		struct series_row row = {
			.activity = intern_add(&series.activities, &step, sizeof(step), NULL),
			.awaited = -1,
		};

		series_append(&series, STEP_NS, 0, &row, 1);
		while (known < count && triggers[known] <= START_NS + series.duration_ns)
			known++;
		series_bound(&series, triggers, known, START_NS);
	}
	return series;
}

/* How many snapshots of the stretch before a moment are still the ones that were taken then. */
static uint64_t originals_before(const struct series *series, uint64_t moment_ns)
{
	uint64_t time_ns = START_NS;
	uint64_t count = 0;

	for (size_t i = 0; i < series->snapshots.count; i++) {
		const struct series_snapshot *snapshot = &series->snapshots.items[i];
		const int32_t *step = intern_key(&series->activities,
						 series->rows.items[snapshot->first_row].activity);

		count += time_ns < moment_ns && time_ns + SPARED_NS >= moment_ns &&
			 snapshot->duration_ns == STEP_NS && START_NS + *step * STEP_NS == time_ns;
		time_ns += snapshot->duration_ns;
	}
	CU_ASSERT_EQUAL(time_ns, START_NS + STEPS * STEP_NS);
	return count;
}

static void windows_keep_every_snapshot(void)
{
	/* The second comes just after the first thinning, when it was not yet known. */
	const uint64_t triggers[] = {START_NS + 2000 * STEP_NS,
				     START_NS + (MAX_SERIES_SNAPSHOTS + 100) * STEP_NS,
				     START_NS + 200000 * STEP_NS};
	struct series series = record(triggers, ARRAY_LENGTH(triggers));

	CU_ASSERT(series.snapshots.count < MAX_SERIES_SNAPSHOTS);
	for (size_t i = 0; i < ARRAY_LENGTH(triggers); i++)
		CU_ASSERT_EQUAL(originals_before(&series, triggers[i]), SPARED_NS / STEP_NS);
	CU_ASSERT_EQUAL(originals_before(&series, START_NS + 30000 * STEP_NS), 0);
	series_free(&series);
}

static void constant_triggers_do_not_defeat_the_bound(void)
{
	uint64_t triggers[STEPS / 500];

	for (size_t i = 0; i < ARRAY_LENGTH(triggers); i++)
		triggers[i] = START_NS + (1000 + 500 * i) * STEP_NS;
	struct series series = record(triggers, ARRAY_LENGTH(triggers));

	CU_ASSERT(series.snapshots.count < MAX_SERIES_SNAPSHOTS);
	CU_ASSERT_EQUAL(originals_before(&series, triggers[0]), SPARED_NS / STEP_NS);
	series_free(&series);
}

RUN_SUITE("trigger windows", TEST(windows_keep_every_snapshot),
	  TEST(constant_triggers_do_not_defeat_the_bound))
