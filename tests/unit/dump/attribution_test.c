/* Losses that are easily given the wrong cause, size or name. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <stdlib.h>
#include <string.h>

static void set_exact_waits(int32_t object, int acquisitions, int contended, int64_t wait_ns)
{
	script_append("stages.0.sites", "[%d, %d, %d, %d, %lld]", object, script_function("work"),
		      acquisitions, contended, (long long)wait_ns);
}

/* Two threads, of which one always waits for the other. */
static void take_turns(int32_t holding, int32_t queued)
{
	for (int turn = 0; turn < 100; turn++) {
		script_do(turn % 2, 1, holding);
		script_set(1 - turn % 2, 1, queued, threads(turn % 2, 1));
		script_run(1);
	}
}

static void time_with_no_threads_is_not_idle(void)
{
	script_begin(2, 2);
	script_do(0, 2, busy("work"));
	script_run(90);
	script_exit(0, 2);
	script_run(10);
	const json_t *summary = script_summary(NULL);

	CHECK_NUMBER(summary, "ledger.lost_s.idle", 0);
	CHECK_NUMBER(summary, "ledger.lost_s.unexplained", 0.02);
}

static void a_pool_with_no_work_is_idle(void)
{
	script_begin(2, 2);
	script_set(0, 2, waiting(STATE_BLOCKED, script_object("jobs", KIND_CONDITION), "work"),
		   AWAITED_TIMEOUT);
	script_run(100);
	CHECK_NUMBER(script_summary(NULL), "ledger.lost_s.idle", 0.2);
}

static void an_object_loses_no_more_than_its_exact_wait(void)
{
	script_begin(2, 2);
	int32_t lock = script_object("lock", KIND_MUTEX);

	take_turns(busy("work;+lock;update"), waiting(STATE_BLOCKED, lock, "work"));
	set_exact_waits(lock, 100, 100, 20 * MS);
	const json_t *summary = script_summary(NULL);

	CHECK_NUMBER(summary, "objects.=lock.lost_cpu_s", 0.02);
	CHECK_NUMBER(summary, "ledger.lost_s.contention", 0.02);
	CHECK_NUMBER(summary, "ledger.lost_s.unexplained", 0.08);
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 1.2);
}

static void an_object_also_loses_the_waits_behind_its_waiters(void)
{
	script_begin(4, 4);
	int32_t inner = script_object("inner", KIND_MUTEX);
	int32_t outer = script_object("outer", KIND_MUTEX);

	script_do(0, 1, busy("work;+inner;update"));
	script_set(1, 1, waiting(STATE_BLOCKED, inner, "work;+outer;nest"), threads(0, 1));
	script_set(2, 2, waiting(STATE_BLOCKED, outer, "work"), threads(1, 1));
	script_run(100);
	set_exact_waits(inner, 2, 1, 100 * MS);
	CHECK_NUMBER(script_summary(NULL), "objects.=inner.lost_cpu_s", 0.3);
}

static void a_deadlocked_run_has_losses_but_no_gains(void)
{
	script_begin(2, 2);
	script_do(0, 2, blocked(REASON_SLEEP, "work;nap"));
	script_run(50);
	script_set(0, 1, waiting(STATE_BLOCKED, script_object("b", KIND_MUTEX), "work;+a;ab"),
		   threads(1, 1));
	script_set(1, 1, waiting(STATE_BLOCKED, script_object("a", KIND_MUTEX), "work;+b;ba"),
		   threads(0, 1));
	script_run(50);
	script_put("threads.0.stuck_ns", "50000000");
	script_put("threads.1.stuck_ns", "50000000");
	script_put("run.end", "\"running\"");
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "deadlocks", 1);
	CHECK_LENGTH(summary, "findings", 0);
	CHECK_NUMBER(summary, "objects.=a.lost_cpu_s", 0.05);
	CHECK_NUMBER(summary, "objects.=b.lost_cpu_s", 0.05);
}

static void the_profilers_own_time_is_not_parallelism(void)
{
	script_begin(2, 1);
	script_do(0, 1, busy("work"));
	script_run(60);
	script_do(0, 1, busy("work;!hook"));
	script_run(40);
	const json_t *summary = script_summary(NULL);

	CHECK_NUMBER(summary, "ledger.busy_s", 0.06);
	CHECK_NUMBER(summary, "effective_parallelism", 0.6);
	CHECK_NUMBER(summary, "findings.0.lost_cpu_s", 0.1);
}

static const json_t *wait_on_futex(const char *stack)
{
	script_begin(2, 2);
	take_turns(busy("work;update"),
		   waiting(STATE_BLOCKED, script_object("word", KIND_FUTEX), stack));
	return script_summary(NULL);
}

static void a_futex_in_a_locks_slow_path_is_a_lock(void)
{
	const json_t *summary = wait_on_futex("work;~Mutex::lock_contended;~futex_wait");

	CHECK_TEXT(summary, "findings.0.cause", "contention");
	CHECK_HAS(text_in(summary, "findings.0.hint"), "move the work in update out of");
	CHECK_HAS(text_in(wait_on_futex("work;~Condvar::wait;~futex_wait"), "findings.0.title"),
		  "take turns at word");
}

static void the_verdict_names_limits_that_hide_each_other(void)
{
	script_begin(2, 3);
	script_join(0, 2, 1);
	script_do(1, 1, busy("consume;crunch"));
	for (int item = 0; item < 10; item++) {
		script_do(2, 1, blocked(REASON_SLEEP, "produce;back_off"));
		script_run(9);
		script_do(2, 1, busy("produce"));
		script_run(1);
	}
	const char *verdict = text_in(script_summary(NULL), "verdict");

	CHECK_HAS(verdict, "The largest loss is sleep (45%)");
	CHECK_HAS(verdict, "crunch runs on one thread for 90%");
}

static void a_sleep_under_a_lock_has_two_gains(void)
{
	script_begin(2, 2);
	int32_t queued = waiting(STATE_BLOCKED, script_object("lock", KIND_MUTEX), "work");

	take_turns(blocked(REASON_SLEEP, "work;+lock;flush"), queued);
	script_do(0, 2, busy("work"));
	script_run(25);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.cause", "contention");
	CHECK_HAS(text_in(summary, "findings.0.hint"),
		  "no sleep there at all, the run would be about 5.0×");
}

static void polling_does_not_hide_a_serial_phase(void)
{
	script_begin(2, 2);
	script_do(0, 1, busy("main;solve"));
	script_set(1, 1, waiting(STATE_SPINNING, script_object("poll", KIND_POLL), "await"),
		   AWAITED_UNKNOWN);
	script_run(100);
	script_do(0, 1, ready("main;solve"));
	script_run(10);
	script_do(0, 2, busy("work"));
	script_run(100);
	const json_t *summary = script_summary(NULL);

	CHECK_NUMBER(summary, "ledger.lost_s.starvation", 0);
	CHECK_TEXT(summary, "findings.0.cause", "serial");
	CHECK_TEXT(summary, "findings.0.function", "solve");
	CHECK_NUMBER(summary, "findings.0.lost_cpu_s", 0.1);
}

static void a_housekeepers_nap_does_not_hold_up_a_server(void)
{
	script_begin(2, 2);
	script_do(0, 1, blocked(REASON_REQUEST, "serve"));
	script_do(1, 1, blocked(REASON_SLEEP, "tidy"));
	script_run(50);
	for (int request = 0; request < 10; request++) {
		script_do(0, 2, busy("work"));
		script_run(1);
		script_do(1, 1, blocked(REASON_SLEEP, "tidy"));
		script_run(4);
		script_do(0, 1, blocked(REASON_REQUEST, "serve"));
		script_run(15);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 0);
	CHECK_HAS(text_in(summary, "verdict"), "waiting for outside requests, for 80%");
}

static void a_callback_is_named_by_the_phase_that_passed_it(void)
{
	script_begin(2, 1);
	script_do(0, 1, busy("main;load"));
	script_run(10);
	script_do(0, 1, busy("main;load;~qsort;compare"));
	script_run(90);
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.function", "load");
}

static void tiny_regions_are_not_serial_code_or_stragglers(void)
{
	script_begin(2, 2);
	int32_t barrier = script_object("end", KIND_OMP_BARRIER);

	take_turns(busy("work"), waiting(STATE_SPINNING, barrier, "work"));
	set_exact_waits(barrier, 200000, 100000, 100 * MS);
	script_exit(1, 1);
	script_do(0, 1, busy("main;~GOMP_parallel;~start_team"));
	script_run(50);
	const json_t *summary = script_summary(NULL);

	CHECK_HAS(text_in(summary, "findings.0.title"), "meet too often");
	CHECK_HAS(text_in(summary, "findings.0.evidence"), "lasts 1.00 µs");
	CHECK_HAS(text_in(summary, "findings.1.title"), "main starts too many parallel regions");
}

static void holds_that_were_never_seen_have_no_length(void)
{
	script_begin(2, 2);
	int32_t lock = script_object("lock", KIND_MUTEX);

	take_turns(busy("work"), waiting(STATE_BLOCKED, lock, "work"));
	set_exact_waits(lock, 1000000, 1000, 100 * MS);
	CHECK_HAS(text_in(script_summary(NULL), "findings.0.hint"),
		  "(1,000,000 holds, too short to be seen)");
}

static void timeouts_do_not_make_a_lock_over_fully_contended(void)
{
	script_begin(2, 2);
	int32_t lock = script_object("mutex in a_function_with_a_long_name", KIND_MUTEX);

	take_turns(busy("work"), waiting(STATE_BLOCKED, lock, "work"));
	set_exact_waits(lock, 1, 5, 100 * MS);
	char *report = script_report(&(struct options){0});

	CHECK_HAS(report, "100%  mutex  in a_function_with_a_long_name");
	CU_ASSERT_PTR_NULL(strstr(report, "500%"));
	free(report);
}

static void holders_by_turns_of_a_lock_that_is_only_sampled_are_not_serial(void)
{
	script_begin(2, 3);
	script_join(0, 1, 2);
	int32_t lock = script_object("grid", KIND_POLLED_LOCK);

	for (int turn = 0; turn < 4; turn++) {
		script_set(1, 2, waiting(STATE_SPINNING, lock, "main;@pool;task"),
			   threads(1 + turn % 2, 1));
		script_do(1 + turn % 2, 1, busy("main;@pool;task;deposit"));
		script_run(50);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.cause", "contention");
	CHECK_TEXT(summary, "findings.0.function", "deposit");
}

static void a_headers_inline_helper_is_not_the_place_to_change(void)
{
	script_begin(2, 2);
	script_do(0, 1, busy("main;+table;rebuild;mix"));
	script_set(1, 1,
		   waiting(STATE_BLOCKED, script_object("table", KIND_MUTEX), "main;@pool;read"),
		   threads(0, 1));
	script_run(50);
	CHECK_TEXT(script_summary(NULL), "objects.0.blame.0.function", "mix");

	json_t *location =
		json_array_get(json_at(script.root, "locations"), script_function("mix"));

	json_array_set_new(location, 4, json_integer(1));
	CHECK_TEXT(script_summary(NULL), "objects.0.blame.0.function", "mix");
	script_append("files", "\"src/hash.h\"");
	json_array_set_new(location, 1, json_integer(1));
	CHECK_TEXT(script_summary(NULL), "objects.0.blame.0.function", "rebuild");
}

static void a_crowd_that_is_only_seen_spinning_still_has_work(void)
{
	script_begin(2, 4);
	int32_t barrier = script_object("phase", KIND_POLLED_BARRIER);

	for (int turn = 0; turn < 50; turn++) {
		script_set(0, 4, waiting(STATE_READY, barrier, "work;meet"), AWAITED_UNKNOWN);
		script_set(turn % 2 * 2, 2, waiting(STATE_SPINNING, barrier, "work;meet"),
			   AWAITED_UNKNOWN);
		if (turn % 25 == 0) {
			script_do(0, 2, busy("work;step"));
			script_do(2, 2, ready("work;step"));
		}
		script_run(4);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_TEXT(summary, "findings.0.cause", "oversubscription");
	CU_ASSERT(number_in(summary, "findings.0.predicted_speedup") < 5);
	CU_ASSERT(number_in(summary, "findings.0.speedup_high") > 8);
}

static void short_sleeps_without_callers_go_with_the_threads_others(void)
{
	script_begin(1, 1);
	for (int record = 0; record < 10; record++) {
		script_do(0, 1, busy("main;prepare"));
		script_run(4);
		script_do(0, 1, blocked(REASON_IO, "main;commit;~fdatasync"));
		script_run(1);
		script_do(0, 1, blocked(REASON_IO, "~[unknown];~fdatasync"));
		script_run(3);
	}
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_TEXT(summary, "findings.0.function", "commit");
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 2);
}

RUN_SUITE("attribution", TEST(short_sleeps_without_callers_go_with_the_threads_others),
	  TEST(holders_by_turns_of_a_lock_that_is_only_sampled_are_not_serial),
	  TEST(a_headers_inline_helper_is_not_the_place_to_change),
	  TEST(a_crowd_that_is_only_seen_spinning_still_has_work),
	  TEST(time_with_no_threads_is_not_idle), TEST(a_pool_with_no_work_is_idle),
	  TEST(an_object_loses_no_more_than_its_exact_wait),
	  TEST(an_object_also_loses_the_waits_behind_its_waiters),
	  TEST(a_deadlocked_run_has_losses_but_no_gains),
	  TEST(the_profilers_own_time_is_not_parallelism),
	  TEST(a_futex_in_a_locks_slow_path_is_a_lock),
	  TEST(the_verdict_names_limits_that_hide_each_other),
	  TEST(a_sleep_under_a_lock_has_two_gains), TEST(polling_does_not_hide_a_serial_phase),
	  TEST(a_housekeepers_nap_does_not_hold_up_a_server),
	  TEST(a_callback_is_named_by_the_phase_that_passed_it),
	  TEST(tiny_regions_are_not_serial_code_or_stragglers),
	  TEST(holds_that_were_never_seen_have_no_length),
	  TEST(timeouts_do_not_make_a_lock_over_fully_contended))
