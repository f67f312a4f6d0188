/* Functions, objects, blame, deadlocks and selections. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <math.h>

#define CPUS 64

/* 20 ms of load, and then 64 threads for 80 ms in the stage "solve". */
static void write_two_phases(void)
{
	script_begin(CPUS, 1 + CPUS);
	script_append("stages", "{\"name\": \"solve\", \"arcs\": []}");
	script_do(0, 1, busy("main;load;walk;walk"));
	script_run(20);
	script.stage = 1;
	script_set(0, 1, waiting(STATE_BLOCKED, script_object("join", KIND_JOIN), "main"),
		   threads(1, 1));
	script_do(1, CPUS, busy("main;@pool;solve"));
	script_run(80);
	script_append("stages.0.arcs", "[%d, %d, 7]", script_function("load"),
		      script_function("walk"));
	script_append("stages.1.arcs", "[%d, %d, 5]", script_function("solve"),
		      script_function("walk"));
	script_append("stages.1.arcs", "[%d, %d, 9]", script_function("solve"),
		      script_function("tiny"));
}

static void time_is_normalized(void)
{
	write_two_phases();
	const json_t *summary = script_summary(&(struct options){.graph = true});

	CHECK_NUMBER(summary, "effective_parallelism", 0.2 + 0.8 * 64);
	CHECK_NUMBER(summary, "parallelism.effective_s.64", 0.08);
	CHECK_NUMBER(summary, "functions.=solve.self_normalized_s", 0.08);
	CHECK_NUMBER(summary, "functions.=solve.self_busy_s", 64 * 0.08);
	CHECK_NUMBER(summary, "functions.=solve.levels_s.full", 0.08);
	CHECK_NUMBER(summary, "functions.=solve.effective_parallelism", 64);
	CHECK_NUMBER(summary, "functions.=walk.total_normalized_s", 0.02);
	CHECK_NUMBER(summary, "functions.=main.total_normalized_s", 0.1);
	CHECK_NUMBER(summary, "functions.=main.total_wait_s", 0);
	CHECK_NUMBER(summary, "functions.=walk.calls", 12);
	CHECK_NUMBER(summary, "functions.=tiny.calls", 9);
	CHECK_TEXT(summary, "call_graph.0.callee", "[thread pool]");
	CHECK_NUMBER(summary, "call_graph.0.normalized_s", 0.08);
}

static void a_stage_keeps_its_counts_and_a_window_has_none(void)
{
	write_two_phases();
	const json_t *summary = script_summary(&(struct options){.selection.stage = "solve"});

	CHECK_NUMBER(summary, "wall_s", 0.08);
	CHECK_NUMBER(summary, "functions.=walk.calls", 5);
	summary = script_summary(
		&(struct options){.selection = {.from_ns = 10 * MS + MS / 2, .to_ns = 30 * MS}});
	CHECK_NUMBER(summary, "wall_s", 0.0195);
	CHECK_NUMBER(summary, "functions.=walk.self_normalized_s", 0.0095);
	CHECK_NUMBER(summary, "threads.=t1.busy_s", 0.01);
	CU_ASSERT(json_is_null(json_at(summary, "functions.=walk.calls")));
}

static void filters_keep_the_parallelism_of_all_threads(void)
{
	write_two_phases();
	const json_t *summary = script_summary(&(struct options){.selection.thread = "^t1$"});

	CHECK_LENGTH(summary, "threads", 1);
	CHECK_NUMBER(summary, "functions.=solve.self_normalized_s", 0.08 / 64);
	CHECK_NUMBER(summary, "functions.=solve.effective_parallelism", 64);
	summary = script_summary(&(struct options){.selection.focus = "^load$"});
	CHECK_NUMBER(summary, "functions.=main.total_normalized_s", 0.02);
	summary = script_summary(&(struct options){.selection.ignore = "walk"});
	CHECK_NUMBER(summary, "functions.=main.total_normalized_s", 0.08);
	CHECK_LENGTH(summary, "findings", 0);
}

static void paused_time_is_left_out(void)
{
	write_two_phases();
	script.stage = STAGE_PAUSED;
	script_run(50);
	CHECK_NUMBER(script_summary(NULL), "ledger.capacity_s", 6.4);
}

static void a_declared_busy_wait_spins(void)
{
	const char *function = "poll_flag";

	script_begin(2, 2);
	script_do(0, 1, busy("main;produce"));
	script_do(1, 1, busy("main;@pool;poll_flag;pause"));
	script_run(100);
	const json_t *summary = script_summary(&(struct options){.spin = {&function, 1, 1}});

	CHECK_NUMBER(summary, "effective_parallelism", 1);
	CHECK_NUMBER(summary, "nominal_parallelism", 2);
	CHECK_NUMBER(summary, "threads.=t1.spin_s", 0.1);
	CHECK_NUMBER(summary, "objects.=poll_flag.spin_s", 0.1);
	CHECK_TEXT(summary, "objects.=poll_flag.kind", "poll");
}

static void blame_is_split_among_readers_and_scaled_to_the_exact_wait(void)
{
	script_begin(CPUS, 104);
	int32_t table = script_object("table", KIND_RWLOCK);
	int32_t writer = waiting(STATE_BLOCKED, table, "main;@pool;write");

	script_do(0, 3, busy("read;+table;scan"));
	script_do(3, 1, busy("read;+table;look_up;~strcmp"));
	script_set(4, 100, writer, threads(0, 4));
	script_run(8);
	script_exit(0, 4);
	script_set(4, 100, writer, AWAITED_HANDOFF);
	script_run(2);
	script_append("stages.0.sites", "[%d, %d, 500, 100, %lld]", table, script_function("write"),
		      2000 * MS);
	const json_t *summary = script_summary(NULL);
	const json_t *lock = json_at(summary, "objects.=table");

	CHECK_NUMBER(lock, "wait_s", 2);
	CHECK_NUMBER(lock, "blocked_s", 2);
	CHECK_NUMBER(lock, "held_s", 4 * 0.008);
	CHECK_NUMBER(lock, "effective_parallelism", 4);
	CHECK_NUMBER(lock, "blame.=scan.wait_s", 1.2);
	CHECK_NUMBER(lock, "blame.=look_up.wait_s", 0.4);
	CHECK_NUMBER(lock, "blame.=[handoff].wait_s", 0.4);
	CHECK_NUMBER(lock, "queue_lengths.0.up_to", 128);
	CHECK_NUMBER(summary, "functions.=write.blocked_s", 1);
	CU_ASSERT(isnan(number_in(summary, "functions.=main.total_wait_s")));
}

static void write_deadlock(void)
{
	script_begin(CPUS, 3);
	int32_t left = script_object("left", KIND_MUTEX);
	int32_t right = script_object("right", KIND_MUTEX);

	script_set(0, 1, waiting(STATE_BLOCKED, script_object("join", KIND_JOIN), "main"),
		   threads(1, 1));
	script_set(1, 1, waiting(STATE_BLOCKED, right, "pay;+left;credit"), threads(2, 1));
	script_set(2, 1, waiting(STATE_BLOCKED, left, "audit;+right;check"), threads(1, 1));
	script_run(100);
	script_put("run.end", "\"died\"");
}

static void a_cycle_is_a_deadlock_only_if_it_lasts(void)
{
	write_deadlock();
	CHECK_LENGTH(script_summary(NULL), "deadlocks", 0);
	script_put("threads.0.stuck_ns", "0");
	script_put("threads.1.stuck_ns", "0");
	script_put("threads.2.stuck_ns", "0");
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "deadlocks", 1);
	CHECK_LENGTH(summary, "deadlocks.0.threads", 2);
	CHECK_TEXT(summary, "deadlocks.0.objects.0", "right");
	CHECK_TEXT(summary, "deadlocks.0.waits.0.stuck_at.function", "credit");
	CHECK_TEXT(summary, "deadlocks.0.waits.0.taken_at.function", "audit");
	CHECK_LENGTH(summary, "findings", 0);
	CU_ASSERT(json_is_false(json_at(summary, "complete")));
}

static void a_holder_that_exited_is_named(void)
{
	script_begin(CPUS, 2);
	script_do(1, 1, busy("leak;+lock"));
	script_run(10);
	script_exit(1, 1);
	script_set(0, 1, waiting(STATE_BLOCKED, 0, "main"), threads(1, 1));
	script_run(90);
	script_put("threads.0.stuck_ns", "10000000");
	const json_t *summary = script_summary(NULL);

	CHECK_TEXT(summary, "deadlocks.0.kind", "holder_exited");
	CHECK_TEXT(summary, "deadlocks.0.threads.1", "t1");
	CHECK_TEXT(summary, "deadlocks.0.waits.0.taken_at.function", "leak");
}

static void costly_hooks_come_with_the_flags_that_avoid_them(void)
{
	script_begin(1, 1);
	script_do(0, 1, busy("main;ns::tiny<int>;!hook"));
	script_run(40);
	script_do(0, 1, busy("main"));
	script_run(60);
	script_append("stages.0.arcs", "[0, 1, 5000000]");
	const char *message = text_in(script_summary(NULL), "warnings.0.message");

	CHECK_HAS(message, "40%");
	CHECK_HAS(message, "-finstrument-functions-exclude-function-list=::tiny ");
	CHECK_HAS(message, " -fprofile ");
	CHECK_HAS(message, " -finstrument-functions-after-inlining ");
}

RUN_SUITE("summary", TEST(time_is_normalized), TEST(a_stage_keeps_its_counts_and_a_window_has_none),
	  TEST(filters_keep_the_parallelism_of_all_threads), TEST(paused_time_is_left_out),
	  TEST(a_declared_busy_wait_spins),
	  TEST(blame_is_split_among_readers_and_scaled_to_the_exact_wait),
	  TEST(a_cycle_is_a_deadlock_only_if_it_lasts), TEST(a_holder_that_exited_is_named),
	  TEST(costly_hooks_come_with_the_flags_that_avoid_them))
