/* Findings where the snapshots alone would mislead, on 64 cores. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#define CPUS 64

/* What the kernel counted for each of these threads. */
static void set_kernel_totals(int first, int count, int64_t cpu_ns, int wakeups)
{
	for (int index = first; index < first + count; index++) {
		json_t *thread = json_array_get(json_at(script.root, "threads"), (size_t)index);

		json_object_set_new(thread, "user_ns", json_integer(cpu_ns));
		json_object_set_new(thread, "voluntary_switches", json_integer(wakeups));
		json_object_set_new(thread, "forced_switches", json_integer(1));
	}
}

static void the_kernels_cpu_time_sets_the_gain(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, CPUS, blocked(REASON_SLEEP, "work;back_off"));
	script_run(60);
	script_do(0, CPUS, busy("work"));
	script_run(40);
	CHECK_NUMBER(script_summary(NULL), "findings.0.predicted_speedup", 2.5);
	set_kernel_totals(0, CPUS, 25 * MS, 1);
	CHECK_NUMBER(script_summary(NULL), "findings.0.predicted_speedup", 4);
}

static void ready_time_that_the_kernel_ran_is_no_finding(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, CPUS, busy("work"));
	script_run(80);
	script_do(0, CPUS, ready("work"));
	script_run(20);
	CHECK_TEXT(script_summary(NULL), "findings.0.cause", "no_cpu");
	set_kernel_totals(0, CPUS, 100 * MS, 0);
	CHECK_LENGTH(script_summary(NULL), "findings", 0);
}

static void waking_late_is_part_of_the_wait(void)
{
	script_begin(CPUS, CPUS);
	for (int record = 0; record < 10; record++) {
		script_do(0, CPUS, blocked(REASON_IO, "work;commit;~fsync"));
		script_run(2);
		script_do(0, CPUS, ready("work"));
		script_run(3);
		script_do(0, CPUS, busy("work"));
		script_run(5);
	}
	set_kernel_totals(0, CPUS, 50 * MS, 100);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.function", "commit");
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 2);
	CHECK_NUMBER(summary, "ledger.lost_s.io", 64 * 0.05);
	CHECK_NUMBER(summary, "ledger.capacity_s", 6.4);
}

static void threads_that_are_being_woken_do_not_spin(void)
{
	script_begin(CPUS, 2 * CPUS);
	script_do(0, 32, busy("work"));
	script_set(32, 16, waiting(STATE_SPINNING, script_object("jobs", KIND_CONDITION), "work"),
		   AWAITED_HANDOFF);
	script_do(48, 80, ready("work"));
	script_run(100);
	const json_t *summary = script_summary(NULL);

	CHECK_NUMBER(summary, "ledger.lost_s.oversubscription", 0);
	CHECK_TEXT(summary, "findings.0.cause", "no_cpu");
}

static void too_many_threads_that_poll_are_oversubscription(void)
{
	script_begin(CPUS, 2 * CPUS);
	int32_t poll = script_object("poll", KIND_POLL);

	for (int turn = 0; turn < 8; turn++) {
		script_set(0, 2 * CPUS, waiting(STATE_READY, poll, "work"), AWAITED_UNKNOWN);
		script_set(turn / 4 * CPUS, CPUS, waiting(STATE_SPINNING, poll, "work"),
			   AWAITED_UNKNOWN);
		script_do(16 * turn, 16, busy("work"));
		script_run(10);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.cause", "oversubscription");
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 4);
}

/* The first thread feeds the others, one item every 10 ms. */
static void feed(int32_t producing)
{
	int32_t hungry = waiting(STATE_BLOCKED, script_object("items", KIND_CONDITION), "consume");

	for (int item = 0; item < 10; item++) {
		script_do(0, 1, producing);
		script_set(1, script.threads - 1, hungry, threads(0, 1));
		script_run(8);
		script_do(1, script.threads - 1, busy("consume"));
		script_run(2);
	}
}

static void a_slow_stage_and_its_tail_are_one_finding(void)
{
	script_begin(CPUS, CPUS);
	feed(busy("produce"));
	script_exit(1, CPUS - 1);
	script_run(20);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.cause", "starvation");
	CHECK_NUMBER(summary, "findings.0.lost_cpu_s", 63 * 0.1);
}

static void a_stage_that_sleeps_gains_by_not_sleeping(void)
{
	script_begin(CPUS, CPUS + 1);
	feed(blocked(REASON_SLEEP, "produce;fetch"));
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.function", "fetch");
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 5);
	CHECK_TEXT(summary, "findings.0.cause", "sleep");
}

static void a_semaphore_among_peers_is_no_pipeline(void)
{
	script_begin(CPUS, CPUS);
	int32_t queued = waiting(STATE_BLOCKED, script_object("permits", KIND_SEMAPHORE), "work");

	script_append("groups", "{\"name\": \"pool\"}");
	for (size_t thread = 0; thread < CPUS; thread++)
		json_object_set_new(json_array_get(json_at(script.root, "threads"), thread),
				    "group", json_integer(0));
	for (int turn = 0; turn < 2 * CPUS; turn++) {
		script_set(0, CPUS, queued, threads(turn % CPUS, 1));
		script_do(turn % CPUS, 1, busy("work;update"));
		script_run(1);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_HAS(text_in(summary, "findings.0.title"), "lets too few threads run");
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 64);
}

static void a_monitor_does_not_hide_a_serial_phase(void)
{
	script_begin(2, 2);
	script_append("groups", "{\"name\": \"monitor\"}");
	script_put("threads.1.group", "0");
	script_do(0, 1, busy("main;load"));
	for (int tick = 0; tick < 10; tick++) {
		script_do(1, 1, blocked(REASON_SLEEP, "watch"));
		script_run(19);
		script_do(1, 1, busy("watch"));
		script_run(1);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.function", "load");
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 200.0 / 102.5);
}

static void a_phase_includes_the_phases_that_it_calls(void)
{
	script_begin(CPUS, 1);
	script_do(0, 1, busy("main;load"));
	script_run(40);
	script_do(0, 1, busy("main;load;~qsort;compare"));
	script_run(40);
	script_do(0, 1, busy("main"));
	script_run(20);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 2);
	CHECK_TEXT(summary, "findings.0.function", "load");
	CHECK_NUMBER(summary, "findings.0.lost_cpu_s", 63 * 0.08);
}

static void a_phase_without_symbols_is_named_by_a_caller(void)
{
	script_begin(CPUS, 1);
	script_do(0, 1, busy("main;deflate;libz.so+0x10"));
	script_run(60);
	script_do(0, 1, busy("main;deflate;libz.so+0x20"));
	script_run(40);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.function", "deflate");
}

RUN_SUITE("corrections", TEST(the_kernels_cpu_time_sets_the_gain),
	  TEST(ready_time_that_the_kernel_ran_is_no_finding), TEST(waking_late_is_part_of_the_wait),
	  TEST(threads_that_are_being_woken_do_not_spin),
	  TEST(too_many_threads_that_poll_are_oversubscription),
	  TEST(a_slow_stage_and_its_tail_are_one_finding),
	  TEST(a_stage_that_sleeps_gains_by_not_sleeping),
	  TEST(a_semaphore_among_peers_is_no_pipeline),
	  TEST(a_monitor_does_not_hide_a_serial_phase),
	  TEST(a_phase_includes_the_phases_that_it_calls),
	  TEST(a_phase_without_symbols_is_named_by_a_caller))
