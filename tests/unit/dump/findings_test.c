/* The ledger, the findings and their gains, on 64 cores. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#define CPUS 64

static const json_t *expect_first(const char *cause, const char *object, const char *function,
				  double speedup)
{
	const json_t *summary = script_summary(NULL);

	CHECK_TEXT(summary, "findings.0.cause", cause);
	CHECK_TEXT(summary, "findings.0.object", object);
	CHECK_TEXT(summary, "findings.0.function", function);
	CU_ASSERT(number_is_near(summary, "findings.0.predicted_speedup", speedup, speedup * 1e-6));
	return summary;
}

/* Each of the first threads holds the lock in turn, and the rest of them wait. */
static void take_turns(int count, int32_t holding, int milliseconds)
{
	int32_t queued = waiting(STATE_BLOCKED, script_object("lock", KIND_MUTEX), "work");

	for (int holder = 0; holder < count; holder++) {
		script_set(0, count, queued, threads(holder, 1));
		script_do(holder, 1, holding);
		script_run(milliseconds);
	}
}

static void a_convoy_loses_all_cpus_but_one(void)
{
	script_begin(CPUS, CPUS);
	take_turns(CPUS, busy("work;+lock;update;~memcpy"), 2);
	const json_t *summary = expect_first("contention", "lock", "update", 64);

	CHECK_NUMBER(summary, "ledger.capacity_s", 64 * 0.128);
	CHECK_NUMBER(summary, "ledger.lost_s.contention", 63 * 0.128);
	CHECK_NUMBER(summary, "findings.0.lost_cpu_s", 63 * 0.128);
	CHECK_NUMBER(summary, "ceilings.0.max_speedup", 1);
	CHECK_LENGTH(summary, "findings", 1);
}

static void more_threads_are_not_advised_for_a_convoy(void)
{
	script_begin(CPUS, 4);
	take_turns(4, busy("work;+lock;update"), 25);
	const json_t *summary = expect_first("contention", "lock", "update", 4);

	CHECK_NUMBER(summary, "ledger.lost_s.too_few_threads", 60 * 0.1);
	CHECK_LENGTH(summary, "findings", 1);
}

static void an_unfair_lock_is_charged_for_the_tail(void)
{
	script_begin(CPUS, CPUS);
	int32_t holding = busy("work;+lock;update");
	int32_t queued = waiting(STATE_BLOCKED, 0, "work");

	for (int holder = 0; holder < CPUS; holder++) {
		script_set(holder, CPUS - holder, queued, threads(holder, 1));
		script_do(holder, 1, holding);
		script_run(2);
		script_exit(holder, 1);
	}
	expect_first("contention", "lock", "update", 64);
}

/* The second thread is locked out for 40 ms in all, and then goes on alone. */
static const json_t *lose_at_a_lock(int tail_ms)
{
	script_begin(2, 2);
	int32_t holding = busy("work;+lock;update");
	int32_t queued = waiting(STATE_BLOCKED, 0, "work");
	int32_t computing = busy("work;compute");

	for (int round = 0; round < 40; round++) {
		script_do(0, 1, holding);
		script_set(1, 1, queued, threads(0, 1));
		script_run(1);
		script_do(0, 2, computing);
		script_run(1);
	}
	script_exit(0, 1);
	script_run(tail_ms);
	return script_summary(NULL);
}

static void the_loser_at_a_lock_is_no_straggler(void)
{
	const json_t *summary = lose_at_a_lock(40);

	CHECK_TEXT(summary, "findings.0.cause", "contention");
	CHECK_LENGTH(summary, "findings", 1);
	summary = lose_at_a_lock(200);
	CHECK_TEXT(summary, "findings.0.cause", "imbalance");
	CHECK_TEXT(summary, "findings.1.cause", "contention");
}

static void a_locks_gain_stops_at_the_busiest_thread(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, 1, busy("rebuild;+lock;scan"));
	script_set(1, 63, waiting(STATE_BLOCKED, 0, "query"), threads(0, 1));
	script_run(80);
	script_do(0, 1, blocked(REASON_REQUEST, "rebuild"));
	script_do(1, 63, busy("query"));
	script_run(20);
	expect_first("contention", "lock", "scan", 1.25);
}

static void a_lock_costs_nothing_to_threads_with_no_work_left(void)
{
	script_begin(2, 3);
	int32_t importing = busy("@import;parse");

	script_join(0, 1, 2);
	script_do(1, 2, importing);
	script_run(200);
	script_do(0, 1, busy("main;+lock;rewrite"));
	script_set(1, 2, waiting(STATE_BLOCKED, 0, "@import"), threads(0, 1));
	script_run(600);
	script_join(0, 1, 2);
	script_do(1, 2, importing);
	script_run(1);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.cause", "serial");
	CHECK_NUMBER(summary, "findings.0.lost_cpu_s", 0.6);
}

static void sleep_under_a_lock_is_the_locks_finding(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, CPUS, busy("work"));
	script_run(64);
	take_turns(CPUS, blocked(REASON_SLEEP, "work;+lock;call"), 1);
	const json_t *summary = expect_first("contention", "lock", "call", 128.0 / 65);

	CHECK_HAS(text_in(summary, "findings.0.hint"), "before the sleep in call");
	CHECK_LENGTH(summary, "findings", 1);
}

static void waiting_loses_nothing_while_all_cpus_are_busy(void)
{
	script_begin(CPUS, 2 * CPUS);
	script_do(0, 1, busy("work;+lock;update"));
	script_do(1, 63, busy("work"));
	script_set(64, 32, waiting(STATE_BLOCKED, 0, "work"), threads(0, 1));
	script_do(96, 32, ready("work"));
	script_run(100);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 0);
	CHECK_NUMBER(summary, "ledger.busy_s", 6.4);
	CHECK_HAS(text_in(summary, "verdict"),
		  "uses its 64 CPUs well, and has ready threads for about 32 more");
}

static void a_serial_phase_is_not_hidden_by_idle_threads(void)
{
	script_begin(CPUS, CPUS + 7);
	script_do(0, 1, busy("main;load"));
	script_set(1, 63,
		   waiting(STATE_SPINNING, script_object("idle", KIND_OMP_IDLE), "main;@omp;solve"),
		   threads(0, 1));
	script_set(
		64, 6,
		waiting(STATE_BLOCKED, script_object("jobs", KIND_CONDITION), "main;@pool;serve"),
		threads(0, 1));
	script_do(70, 1, blocked(REASON_SLEEP, "main;@timer;tick"));
	script_run(64);
	script_do(0, 1, busy("main;solve"));
	script_do(1, CPUS - 1, busy("main;@omp;solve"));
	script_run(36);
	const json_t *summary = expect_first("serial", "null", "load", 100.0 / 37);

	CHECK_NUMBER(summary, "ledger.lost_s.serial", 63 * 0.064);
	CHECK_NUMBER(summary, "ceilings.0.max_speedup", 100.0 / 64);
	CHECK_LENGTH(summary, "findings", 1);
}

static void a_phase_of_many_functions_is_named_by_their_caller(void)
{
	script_begin(CPUS, CPUS);
	for (int step = 0; step < 16; step++) {
		char *stack = xasprintf("main;set_up;step_%d", step);

		script_do(0, 1, busy(stack));
		script_run(2);
		free(stack);
	}
	script_do(0, 1, busy("main;set_up;hash"));
	script_run(32);
	script_do(0, CPUS, busy("main;solve;hash"));
	script_run(63);
	expect_first("serial", "null", "set_up", 127.0 / 64);
}

static void a_straggler_causes_imbalance(void)
{
	script_begin(CPUS, CPUS);
	int32_t barrier = script_object("step", KIND_BARRIER);

	for (int round = 0; round < 4; round++) {
		script_do(0, CPUS, busy("work;relax"));
		script_run(15);
		script_set(1, 63, waiting(STATE_BLOCKED, barrier, "work"), threads(0, 1));
		script_do(0, 1, busy("work;refine"));
		script_run(16);
	}
	const json_t *summary = expect_first("imbalance", "step", "refine", 31 / 15.25);

	CHECK_HAS(text_in(summary, "findings.0.evidence"), "Thread t0 is last");
}

static double projected_speedup(int32_t cores)
{
	return number_in(script_summary(&(struct options){.cores = {&cores, 1, 1}}),
			 "projection.0.speedup");
}

static void more_cpus_do_not_share_a_stragglers_own_work(void)
{
	script_begin(2, 2);
	int32_t barrier = script_object("step", KIND_BARRIER);

	for (int step = 0; step < 4; step++) {
		script_do(0, 2, busy("work;relax"));
		script_run(90);
		script_set(1, 1, waiting(STATE_BLOCKED, barrier, "work"), threads(0, 1));
		for (int part = 0; part < 10; part++) {
			char stack[32];

			snprintf(stack, sizeof(stack), "work;refine;part_%d", part);
			script_do(0, 1, busy(stack));
			script_run(1);
		}
	}
	CU_ASSERT_DOUBLE_EQUAL(projected_speedup(18), 100 / (10 + 90 / 9.0), 0.1);
}

static void a_crowd_is_not_stalled_on_more_cpus(void)
{
	script_begin(2, 6);
	for (int turn = 0; turn < 120; turn++) {
		script_do(0, 6, ready("work"));
		script_do(turn % 3 * 2, turn % 10 ? 2 : 1, busy("work"));
		script_run(1);
	}
	CU_ASSERT_DOUBLE_EQUAL(projected_speedup(16), 3, 0.1);
}

static void a_chain_is_charged_to_its_root(void)
{
	script_begin(CPUS, CPUS);
	int32_t barrier = script_object("step", KIND_BARRIER);

	script_do(0, 1, busy("logger;+log;compact"));
	script_set(1, 1, waiting(STATE_BLOCKED, script_object("log", KIND_MUTEX), "work"),
		   threads(0, 1));
	script_set(2, 62, waiting(STATE_BLOCKED, barrier, "work"), threads(1, 1));
	script_run(50);
	script_do(0, 1, blocked(REASON_REQUEST, "logger"));
	script_do(1, 63, busy("work"));
	script_run(50);
	const json_t *summary = expect_first("contention", "log", "compact", 2);

	CHECK_NUMBER(summary, "ledger.lost_s.contention", 63 * 0.05);
	CHECK_NUMBER(summary, "objects.=step.blame.=compact.wait_s", 62 * 0.05);
}

static void the_next_slowest_stage_caps_a_pipeline(void)
{
	script_begin(CPUS, 3);
	int32_t room = waiting(STATE_BLOCKED, script_object("not_full", KIND_CONDITION), "read");
	int32_t items = waiting(STATE_BLOCKED, script_object("not_empty", KIND_CONDITION), "write");

	for (int item = 0; item < 20; item++) {
		script_do(1, 1, busy("compress"));
		script_set(0, 1, room, threads(1, 1));
		script_set(2, 1, items, threads(1, 1));
		script_run(6);
		script_do(2, 1, busy("write"));
		script_run(2);
		script_do(0, 1, busy("read"));
		script_run(2);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_TEXT(summary, "findings.0.cause", "starvation");
	CHECK_TEXT(summary, "findings.0.function", "compress");
	CU_ASSERT(number_is_near(summary, "findings.0.predicted_speedup", 2.5, 0.01));
	CHECK_NUMBER(summary, "ledger.lost_s.starvation", 19 * 0.014);
}

static void io_is_named_by_its_function(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, CPUS, blocked(REASON_IO, "work;fetch;~read"));
	script_run(75);
	script_do(0, CPUS, busy("work"));
	script_run(25);
	CHECK_NUMBER(expect_first("io", "null", "fetch", 4), "io.0.blocked_s", 64 * 0.075);
}

static void too_few_threads_are_named(void)
{
	script_begin(CPUS, 16);
	script_do(0, 16, busy("work"));
	script_run(100);
	CHECK_NUMBER(expect_first("too_few_threads", "null", "work", 4),
		     "ledger.lost_s.too_few_threads", 4.8);
}

static void a_team_bound_to_one_cpu_is_named(void)
{
	script_begin(CPUS, CPUS);
	script_put("cpu_sets", "[[0]]");
	script_put("run.environment", "{\"OMP_PROC_BIND\": \"master\"}");
	for (int thread = 0; thread < CPUS; thread++)
		json_object_set_new(json_array_get(json_at(script.root, "threads"), (size_t)thread),
				    "affinity", json_pack("[[ii]]", 0, 0));
	script_do(0, 1, busy("work"));
	script_do(1, 31, ready("work"));
	script_set(32, 32, waiting(STATE_BLOCKED, script_object("end", KIND_OMP_BARRIER), "work"),
		   threads(0, 32));
	script_run(100);
	const json_t *summary = expect_first("binding", "null", "work", 64);

	CHECK_NUMBER(summary, "ledger.lost_s.binding", 6.3);
	CHECK_HAS(text_in(summary, "findings.0.evidence"), "OMP_PROC_BIND=master");
}

static void spinners_behind_a_preempted_holder_are_oversubscription(void)
{
	script_begin(CPUS, 2 * CPUS);
	script_put("run.environment", "{\"OMP_NUM_THREADS\": \"128\"}");
	int32_t lock = script_object("lock", KIND_SPINLOCK);

	script_do(0, 16, busy("work"));
	script_set(16, 48, waiting(STATE_SPINNING, lock, "work"), threads(64, 1));
	script_do(64, 64, ready("work"));
	script_run(100);
	const json_t *summary = expect_first("oversubscription", "null", "work", 4);

	CHECK_NUMBER(summary, "ledger.lost_s.oversubscription", 4.8);
	CHECK_HAS(text_in(summary, "findings.0.evidence"), "OMP_NUM_THREADS=128");
}

static void a_quota_is_a_budget_for_each_period(void)
{
	script_begin(CPUS, CPUS);
	script_put("machine.quota", "{\"quota_ns\": 1600000000, \"period_ns\": 100000000}");
	for (int period = 1; period <= 3; period++) {
		script_do(0, CPUS, busy("work"));
		script_run(25);
		script_do(0, CPUS, ready("work"));
		script_run(75);
		script_append("intervals",
			      "{\"end_ns\": %lld, \"periods\": 1, \"throttled_periods\": 1}",
			      period * 100 * MS);
	}
	const json_t *summary = expect_first("no_cpu", "null", "work", 4);

	CHECK_NUMBER(summary, "cpus", 16);
	CHECK_NUMBER(summary, "ledger.capacity_s", 4.8);
	CHECK_NUMBER(summary, "ledger.busy_s", 4.8);
	CHECK_NUMBER(summary, "quota.throttled_share", 1);
	CHECK_NUMBER(summary, "quota.longest_stall_s", 0.075);
}

static void a_quota_limits_the_gain_of_parallelizing(void)
{
	script_begin(CPUS, 1);
	script_put("machine.quota", "{\"quota_ns\": 250000000, \"period_ns\": 100000000}");
	script_do(0, 1, busy("main"));
	script_run(200);
	CHECK_NUMBER(expect_first("serial", "null", "main", 2.5), "ledger.lost_s.serial", 0.3);
}

static void a_gain_is_that_of_the_program_without_hooks(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, 1, busy("main;load"));
	script_run(100);
	script_do(0, 1, busy("main;load;!hook"));
	script_run(300);
	script_do(0, CPUS, busy("main;solve"));
	script_run(100);
	CHECK_NUMBER(script_summary(NULL), "findings.0.predicted_speedup", 2 / (1 + 1.0 / CPUS));
}

static void steal_and_overhead_are_never_findings(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, 40, busy("work"));
	script_do(40, 8, busy("work;!hook"));
	script_do(48, 16, ready("work"));
	script_run(100);
	script_append("intervals",
		      "{\"end_ns\": %lld, \"overhead_ns\": %lld, \"cpus\": [[0, 0, 0, %lld, 0]]}",
		      100 * MS, 100 * MS, 1500 * MS);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 0);
	CHECK_NUMBER(summary, "ledger.busy_s", 4);
	CHECK_NUMBER(summary, "ledger.lost_s.overhead", 0.9);
	CHECK_NUMBER(summary, "ledger.lost_s.steal", 1.5);
}

static void a_waiting_server_is_idle(void)
{
	script_begin(CPUS, 4);
	for (int request = 0; request < 20; request++) {
		script_do(0, 4, blocked(REASON_REQUEST, "serve"));
		script_run(7);
		script_do(request % 4, 1, busy("serve;reply"));
		script_run(3);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 0);
	CHECK_HAS(text_in(summary, "verdict"), "idle");
	CU_ASSERT(number_in(summary, "ledger.lost_s.idle") >= 64 * 0.14);
}

static void sleeps_without_a_stack_do_not_mark_the_top_of_a_loop(void)
{
	script_begin(CPUS, 4);
	for (int request = 0; request < 20; request++) {
		script_do(0, 4, blocked(REASON_REQUEST, "serve;loop;~poll"));
		script_run(7);
		script_do(0, request % 19 ? 0 : 4, blocked(REASON_REQUEST, "serve;~[unknown]"));
		script_run(1);
		script_do(request % 4, 1, busy("serve;loop;reply"));
		script_run(3);
	}
	CHECK_LENGTH(script_summary(NULL), "findings", 0);
}

static void hints_follow_the_evidence(void)
{
	script_begin(CPUS, CPUS);
	take_turns(CPUS, busy("work;+lock;update"), 1);
	script_append("stages.0.sites", "[0, 0, 64000, 60000, %lld]", 63 * 64 * MS);
	CHECK_HAS(text_in(script_summary(NULL), "findings.0.hint"), "less often (64,000 holds");
	script_put("objects.0.instances", "64");
	script_append("stages.0.instances",
		      "{\"object\": 0, \"name\": \"shard[7]\", \"wait_ns\": %lld}", 4000 * MS);
	CHECK_HAS(text_in(script_summary(NULL), "findings.0.hint"), "shard[7]");
}

RUN_SUITE("findings", TEST(a_convoy_loses_all_cpus_but_one),
	  TEST(more_threads_are_not_advised_for_a_convoy),
	  TEST(an_unfair_lock_is_charged_for_the_tail), TEST(the_loser_at_a_lock_is_no_straggler),
	  TEST(a_locks_gain_stops_at_the_busiest_thread),
	  TEST(a_lock_costs_nothing_to_threads_with_no_work_left),
	  TEST(sleep_under_a_lock_is_the_locks_finding),
	  TEST(waiting_loses_nothing_while_all_cpus_are_busy),
	  TEST(a_serial_phase_is_not_hidden_by_idle_threads),
	  TEST(a_phase_of_many_functions_is_named_by_their_caller),
	  TEST(a_straggler_causes_imbalance), TEST(more_cpus_do_not_share_a_stragglers_own_work),
	  TEST(a_crowd_is_not_stalled_on_more_cpus), TEST(a_chain_is_charged_to_its_root),
	  TEST(the_next_slowest_stage_caps_a_pipeline), TEST(io_is_named_by_its_function),
	  TEST(too_few_threads_are_named), TEST(a_team_bound_to_one_cpu_is_named),
	  TEST(spinners_behind_a_preempted_holder_are_oversubscription),
	  TEST(a_quota_is_a_budget_for_each_period), TEST(a_quota_limits_the_gain_of_parallelizing),
	  TEST(a_gain_is_that_of_the_program_without_hooks),
	  TEST(steal_and_overhead_are_never_findings), TEST(a_waiting_server_is_idle),
	  TEST(sleeps_without_a_stack_do_not_mark_the_top_of_a_loop),
	  TEST(hints_follow_the_evidence))
