#include "dedicated/sample/backlog.h"
#include "dedicated/sample/snapshot.h"
#include "tests/unit/suite.h"

#define ROOMY 100

/* Each has a list that tells it apart. */
static void add(struct backlog *backlog, struct snapshot *scratch, uint64_t time_ns)
{
	scratch->time_ns = time_ns;
	scratch->held_addresses.count = 0;
	VECTOR_PUSH(&scratch->held_addresses, time_ns);
	backlog_add(backlog, scratch);
}

/* 0 if there is none. */
static uint64_t take(struct backlog *backlog, uint64_t awaited_ns, size_t most_waiting)
{
	const struct snapshot *taken = backlog_take(backlog, awaited_ns, most_waiting);

	CU_ASSERT(!taken || taken->held_addresses.items[0] == taken->time_ns);
	return taken ? taken->time_ns : 0;
}

static void snapshots_wait_for_an_earlier_one(void)
{
	struct backlog backlog = {0};
	struct snapshot scratch = {0};

	add(&backlog, &scratch, 40);
	add(&backlog, &scratch, 20);
	CU_ASSERT_EQUAL(take(&backlog, 10, ROOMY), 0);
	add(&backlog, &scratch, 10);
	CU_ASSERT_EQUAL(take(&backlog, 30, ROOMY), 10);
	CU_ASSERT_EQUAL(take(&backlog, 30, ROOMY), 20);
	CU_ASSERT_EQUAL(take(&backlog, 30, ROOMY), 0);
	add(&backlog, &scratch, 30);
	CU_ASSERT_EQUAL(take(&backlog, UINT64_MAX, ROOMY), 30);
	CU_ASSERT_EQUAL(take(&backlog, UINT64_MAX, ROOMY), 40);
	CU_ASSERT_EQUAL(take(&backlog, UINT64_MAX, ROOMY), 0);
	snapshot_free(&scratch);
	backlog_free(&backlog);
}

static void a_stalled_sampler_holds_up_only_a_few(void)
{
	const uint64_t stalled_ns = 1;
	struct backlog backlog = {0};
	struct snapshot scratch = {0};

	for (uint64_t time_ns = 10; time_ns < 1000; time_ns++) {
		add(&backlog, &scratch, time_ns);
		CU_ASSERT_EQUAL(take(&backlog, stalled_ns, 3), time_ns < 13 ? 0 : time_ns - 3);
	}
	CU_ASSERT_EQUAL(backlog.snapshots.count, 4);
	snapshot_free(&scratch);
	backlog_free(&backlog);
}

RUN_SUITE("backlog", TEST(snapshots_wait_for_an_earlier_one),
	  TEST(a_stalled_sampler_holds_up_only_a_few))
