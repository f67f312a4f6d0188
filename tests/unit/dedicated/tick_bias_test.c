/* Weights for a thread whose ticks and events are generated. */
#include "dedicated/sample/tick_bias.h"
#include "tests/unit/suite.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum place {
	STALL = 0x1000,
	WORK,
	SYSTEM_CALL,
	WAIT,
	FIRST_RARE,
};

static struct tick_bias bias;

static void begin(void)
{
	bias = (struct tick_bias){.ring = xcalloc(2, sysconf(_SC_PAGESIZE)),
				  .suspicion = 1,
				  .places = {.value_bytes = sizeof(struct place_hits)}};
}

static void end(void)
{
	free(bias.ring);
	bias.ring = NULL;
	tick_bias_free(&bias);
}

static void events(uint64_t pc, int count)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	uint64_t *words = (uint64_t *)((char *)bias.ring + page_bytes);
	union {
		struct perf_event_header header;
		uint64_t word;
	} first = {{PERF_RECORD_SAMPLE, 0, 3 * sizeof(uint64_t)}};
	uint64_t record[] = {first.word, PERF_SAMPLE_REGS_ABI_64, pc};

	for (int i = 0; i < 3 * count; i++, bias.ring->data_head += sizeof(uint64_t))
		words[bias.ring->data_head % page_bytes / sizeof(uint64_t)] = record[i % 3];
}

static double tick(uint64_t pc)
{
	return tick_bias_weigh(&bias,
			       &(struct inspection){.pc = pc, .is_in_kernel = pc == SYSTEM_CALL});
}

/* A stall takes three quarters of the time, and a quarter of the ticks. The work may be diffuse. */
static void check_late_thread(int work_places, bool also_waits)
{
	begin();
	for (int round = 0; round < 100; round++) {
		events(STALL, 12);
		for (int i = 0; i < 4; i++)
			events(work_places > 1 ? FIRST_RARE + (7 * round + i) % work_places : WORK,
			       1);
		events(WAIT, 8 * also_waits);
		tick(STALL);
		for (int i = 0; i < 3; i++)
			tick(work_places > 1 ? FIRST_RARE + (11 * round + i) % work_places : WORK);
		if (also_waits)
			CU_ASSERT_DOUBLE_EQUAL(tick(SYSTEM_CALL), 1, 1e-9);
	}
	CU_ASSERT_DOUBLE_EQUAL(tick(STALL), 3, 0.1);
	CU_ASSERT_DOUBLE_EQUAL(tick(work_places > 1 ? FIRST_RARE : WORK), 1.0 / 3, 0.02);
	bias.suspicion = 0;
	CU_ASSERT_DOUBLE_EQUAL(tick(STALL), 1, 1e-9);
	end();
}

static void ticks_are_weighted_to_agree_with_events(void)
{
	check_late_thread(1, false);
}

static void diffuse_code_is_weighed_as_a_whole(void)
{
	check_late_thread(300, false);
	check_late_thread(5000, false);
}

static void waits_and_the_kernel_change_no_weight(void)
{
	check_late_thread(1, true);
}

static void only_a_thread_that_keeps_sharing_gets_an_event(void)
{
	pid_t tid = (pid_t)syscall(SYS_gettid);
	uint64_t time_ns = NS_PER_S;

	bias = (struct tick_bias){0};
	for (int i = 0; i < 1000; i++)
		tick_bias_watch(&bias, tid, 1, i % 100 == 0, time_ns);
	CU_ASSERT_EQUAL(bias.opened_ns, 0);
	for (int i = 0; i < 20; i++)
		tick_bias_watch(&bias, tid, 1000 * (i + 1ULL), 1, time_ns);
	CU_ASSERT_EQUAL(bias.opened_ns, 0);
	bias = (struct tick_bias){0};
	for (int i = 0; i < 20; i++)
		tick_bias_watch(&bias, tid, 1, i % 10 == 0, time_ns);
	CU_ASSERT_EQUAL(bias.opened_ns, time_ns);
	tick_bias_watch(&bias, tid, 1, 1, time_ns + 5 * NS_PER_S);
	CU_ASSERT(!bias.ring && bias.opened_ns == time_ns);
	tick_bias_free(&bias);
}

RUN_SUITE("tick bias", TEST(ticks_are_weighted_to_agree_with_events),
	  TEST(diffuse_code_is_weighed_as_a_whole), TEST(waits_and_the_kernel_change_no_weight),
	  TEST(only_a_thread_that_keeps_sharing_gets_an_event))
