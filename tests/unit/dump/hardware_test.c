/* Findings about the CPUs that a launch was given. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

/* Eight threads take turns on two CPUs of a machine with 16. */
static void crowd_two_cpus(int idle_cpus)
{
	script_begin(2, 8);
	script_put("machine.cpus", "[]");
	for (int cpu = 0; cpu < 16; cpu++)
		script_append("machine.cpus", "{\"id\": %d, \"core\": %d}", cpu, cpu);
	for (int turn = 0; turn < 20; turn++) {
		script_do(0, 8, ready("work"));
		script_do(2 * (turn % 4), 2, busy("work"));
		script_run(10);
	}
	script_append("intervals", "{\"end_ns\": %lld, \"spare_ns\": %lld}", 200 * MS,
		      200 * MS * idle_cpus);
}

static void expect_binding(double speedup, const char *title)
{
	const json_t *summary = script_summary(NULL);

	CHECK_TEXT(summary, "findings.0.cause", "binding");
	CU_ASSERT(number_is_near(summary, "findings.0.predicted_speedup", speedup, 0.01));
	CHECK_HAS(text_in(summary, "findings.0.title"), title);
	CHECK_LENGTH(summary, "findings", 1);
}

static void ready_threads_could_have_the_idle_cpus(void)
{
	crowd_two_cpus(14);
	expect_binding(4, "2 of the machine's 16 CPUs");
	crowd_two_cpus(1);
	expect_binding(1.5, "2 of the machine's 16 CPUs");
	crowd_two_cpus(0);
	CHECK_LENGTH(script_summary(NULL), "findings", 0);
}

static void ranks_share_the_idle_cpus(void)
{
	crowd_two_cpus(8);
	script_put("run.rank", "3");
	expect_binding(2, "2 of the machine's 16 CPUs");
}

static void a_quota_bounds_what_more_cpus_give(void)
{
	crowd_two_cpus(14);
	script_put("machine.quota", "{\"quota_ns\": 300000000, \"period_ns\": 100000000}");
	expect_binding(1.5, "2 of the machine's 16 CPUs");
	script_put("machine.quota", "{\"quota_ns\": 200000000, \"period_ns\": 100000000}");
	CHECK_LENGTH(script_summary(NULL), "findings", 0);
}

/* Of eight threads the last four are late by `late_ms` in every step of 10 ms. */
static const json_t *run_steps(int first_slow_cpu, int speed_percent, int late_ms)
{
	script_begin(8, 8);
	script_put("machine.cpus", "[]");
	for (int cpu = 0; cpu < 8; cpu++)
		script_append("machine.cpus", "{\"id\": %d, \"core\": %d, \"speed_percent\": %d}",
			      cpu, cpu, cpu / 4 == first_slow_cpu / 4 ? speed_percent : 100);

	int32_t barrier = script_object("step", KIND_BARRIER);

	for (int round = 0; round < 8; round++) {
		script_do(0, 8, busy("work;relax"));
		script_run(10);
		script_set(0, 4, waiting(STATE_BLOCKED, barrier, "work"), threads(4, 4));
		script_run(late_ms);
	}
	return script_summary(NULL);
}

static void a_slow_core_is_not_uneven_work(void)
{
	const json_t *summary = run_steps(4, 50, 10);

	CHECK_NUMBER(summary, "ledger.lost_s.binding", 4 * 0.08);
	CU_ASSERT_FALSE(number_in(summary, "ledger.lost_s.imbalance") > 0);
	expect_binding(20.0 / 15, "slower cores");
}

static void uneven_work_is_not_a_slow_core(void)
{
	CHECK_TEXT(run_steps(4, 100, 10), "findings.0.cause", "imbalance");
	CHECK_TEXT(run_steps(0, 50, 10), "findings.0.cause", "imbalance");
	CHECK_TEXT(run_steps(4, 80, 50), "findings.0.cause", "imbalance");
}

static const json_t *serve_among_interrupts(int system_ms)
{
	script_begin(2, 2);
	script_do(0, 2, busy("serve"));
	script_run(200);
	script_append("intervals", "{\"end_ns\": %lld, \"cpus\": [[0, %lld, %lld, 0, 0]]}",
		      200 * MS, 100 * MS, 100 * MS);
	for (int thread = 0; thread < 2; thread++) {
		json_t *row = json_array_get(json_at(script.root, "threads"), thread);

		json_object_set_new(row, "user_ns", json_integer((200 - system_ms) * MS));
		json_object_set_new(row, "system_ns", json_integer(system_ms * MS));
	}
	return script_summary(NULL);
}

static void interrupts_may_be_the_programs_own_sends(void)
{
	CHECK_HAS(text_in(serve_among_interrupts(0), "findings.0.title"), "lost to interrupts");
	CHECK_LENGTH(serve_among_interrupts(120), "findings", 0);
}

RUN_SUITE("hardware", TEST(interrupts_may_be_the_programs_own_sends),
	  TEST(ready_threads_could_have_the_idle_cpus), TEST(ranks_share_the_idle_cpus),
	  TEST(a_quota_bounds_what_more_cpus_give), TEST(a_slow_core_is_not_uneven_work),
	  TEST(uneven_work_is_not_a_slow_core))
