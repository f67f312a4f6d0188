/* What speeding up a function would gain. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#define CPUS 64

static struct options what_if(const char **change)
{
	return (struct options){.what_if = {change, 1, 1}};
}

static bool gains_about(const char *change, double speedup, double tolerance)
{
	struct options options = what_if(&change);

	return number_is_near(script_summary(&options), "what_if.predicted_speedup", speedup,
			      tolerance);
}

static bool gains(const char *change, double speedup)
{
	return gains_about(change, speedup, 1e-6);
}

static void one_of_two_equal_threads_gains_nothing(void)
{
	script_begin(CPUS, 3);
	script_set(0, 1, waiting(STATE_BLOCKED, script_object("join", KIND_JOIN), "main"),
		   threads(1, 1));
	script_do(1, 1, busy("main;@a;left"));
	script_do(2, 1, busy("main;@b;right"));
	script_run(60);
	script_exit(1, 2);
	script_do(0, 1, busy("main;finish"));
	script_run(40);
	CU_ASSERT(gains("left=2", 1));
	CU_ASSERT(gains("right=2", 1));
	CU_ASSERT(gains("finish=2", 1.25));
	CU_ASSERT(gains("main=2", 2));
	CU_ASSERT(gains("right=0.5", 100.0 / 160));
}

static void a_straggler_gains_until_it_meets_the_others(void)
{
	script_begin(CPUS, CPUS);
	int32_t arrived = waiting(STATE_BLOCKED, script_object("step", KIND_BARRIER), "work");

	for (int round = 0; round < 4; round++) {
		script_do(0, CPUS, busy("work;light"));
		script_do(round, 1, busy("work;heavy"));
		script_run(10);
		script_set(0, CPUS, arrived, threads(round, 1));
		script_do(round, 1, busy("work;heavy"));
		script_run(30);
	}
	CU_ASSERT(gains("heavy=2", 2));
	CU_ASSERT(gains("heavy=100", 4));
	CU_ASSERT(gains("light=2", 1));
}

static void a_critical_section_passes_its_gain_to_the_waiters(void)
{
	script_begin(CPUS, CPUS);
	int32_t holding = busy("work;+lock;update");

	for (int holder = 0; holder < CPUS; holder++) {
		script_set(0, CPUS, waiting(STATE_BLOCKED, 0, "work"), threads(holder, 1));
		script_do(holder, 1, holding);
		script_run(1);
	}
	CU_ASSERT(gains("update=4", 4));
}

/* Four threads hold a lock for 3 ms in turn, and then prepare for 6: a quarter is spent waiting. */
static void a_saturated_lock_limits_the_gain_until_it_is_faster(void)
{
	script_begin(CPUS, 4);
	int32_t holding = busy("work;+lock;update");

	for (int turn = 0; turn < 400; turn++) {
		script_do(0, 4, busy("work;prepare"));
		script_do(turn % 4, 1, holding);
		script_set((turn + 1) % 4, 1, waiting(STATE_BLOCKED, 0, "work"),
			   threads(turn % 4, 1));
		script_run(3);
	}
	CU_ASSERT(gains("prepare=2", 1));
	/* In step they would gain 12 / 7; meeting by chance costs a little. */
	CU_ASSERT(gains_about("update=3", 1.65, 0.06));
	CU_ASSERT(gains("lock=inf", 12.0 / 9));
	CU_ASSERT(gains("lock=1", 1));
	CU_ASSERT(gains_about("lock=1.1", 1.07, 0.04));
	CU_ASSERT(gains("lock=0.5", 0.5));
}

static void freed_cpus_go_to_ready_threads(void)
{
	script_begin(CPUS, 1 + 2 * CPUS);
	for (int slice = 0; slice < 10; slice++) {
		script_join(0, slice < 5 ? 1 : 1 + CPUS, 1);
		script_do(1, CPUS, slice % 2 ? ready("left") : busy("left"));
		script_do(1 + CPUS, CPUS, slice % 2 ? busy("right") : ready("right"));
		script_run(10);
	}
	CU_ASSERT(gains("right=2", 100.0 / 75));
}

static void a_timer_thread_does_not_hold_the_run_back(void)
{
	script_begin(CPUS, 2);
	script_do(0, 1, busy("main;work"));
	script_do(1, 1, blocked(REASON_SLEEP, "main;@timer;tick"));
	script_run(100);
	CU_ASSERT(gains("work=4", 4));
}

static void bad_requests_are_explained(void)
{
	const char *changes[][2] = {{"work", "expected FUNCTION=FACTOR"},
				    {"work=0", "expected"},
				    {"work=nan", "expected"},
				    {"rest=2", "no function named rest"}};

	script_begin(CPUS, 1);
	script_do(0, 1, busy("main;app::work<int>"));
	script_run(10);
	CU_ASSERT(gains("work=2x", 2));
	for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
		struct options options = what_if(&changes[i][0]);
		char *report = script_report(&options);

		CHECK_HAS(report, changes[i][1]);
		free(report);
	}
}

RUN_SUITE("what_if", TEST(one_of_two_equal_threads_gains_nothing),
	  TEST(a_straggler_gains_until_it_meets_the_others),
	  TEST(a_critical_section_passes_its_gain_to_the_waiters),
	  TEST(a_saturated_lock_limits_the_gain_until_it_is_faster),
	  TEST(freed_cpus_go_to_ready_threads), TEST(a_timer_thread_does_not_hold_the_run_back),
	  TEST(bad_requests_are_explained))
