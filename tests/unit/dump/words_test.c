/* Titles and advice, for names and programs as they really are. */
#include "dump/analysis/short_names.h"
#include "dump/profile/utf8.h"
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <string.h>

#define CHECK_SHORT(name, width, expected)                                                         \
	CU_ASSERT_STRING_EQUAL(say_within(name, width).text, expected)

static void a_short_name_keeps_what_tells_it_apart(void)
{
	CHECK_SHORT("db::Cache<int>::find", 20, "db::Cache<int>::find");
	CHECK_SHORT("db::Cache<std::string, int>::find", 20, "db::Cache<…>::find");
	CHECK_SHORT("acme::db::detail::Cache::find (cache.cc:14)", 30, "Cache::find (cache.cc:14)");
	CHECK_SHORT("mutex in a::b::make from a::b::open from a::b::load", 36,
		    "mutex in b::make from b::load");
	CHECK_SHORT("mutex in a::b::make from a::b::open from a::b::load", 20, "mutex under load");
	CHECK_SHORT("in make from load", 12, "under load");
	CHECK_SHORT("/var/lib/store/data/journal-7", 18, "…/data/journal-7");
	CHECK_SHORT("abcdefghijklmnop", 9, "abcd…mnop");
}

static void take_turns_at(const char *name, int first)
{
	int32_t lock = script_object(name, KIND_MUTEX);

	for (int holder = first; holder < first + 2; holder++) {
		script_set(first, 2, waiting(STATE_BLOCKED, lock, "main;@pool;work"),
			   threads(holder, 1));
		script_do(holder, 1, busy("main;@pool;work;update"));
		script_run(50);
	}
}

static void titles_fit_a_line_and_differ(void)
{
	script_begin(2, 3);
	script_join(0, 1, 2);
	take_turns_at("mutex in store::engine::WriteQueue<int>::await_the_leader+0xaa from "
		      "store::engine::WriteQueue<int>::join_a_batch from store::engine::Table::put",
		      1);
	take_turns_at(
		"mutex in store::engine::WriteQueue<long>::await_the_leader+0xaa from "
		"store::engine::WriteQueue<long>::join_a_batch from store::engine::Table::put",
		1);
	const json_t *summary = script_summary(NULL);
	const char *first = text_in(summary, "findings.0.title");
	const char *second = text_in(summary, "findings.1.title");

	CHECK_LENGTH(summary, "findings", 2);
	CHECK_HAS(first, "mutex under put (app.c:11) lets one thread run at a time");
	CU_ASSERT(utf8_width(first) <= 76 && utf8_width(second) <= 76);
	CU_ASSERT_STRING_NOT_EQUAL(first, second);
	CHECK_HAS(text_in(summary, "outlook"), "await_the_leader+0xaa from Table::put");
}

static void a_compilers_passes_are_one_finding_about_the_compiler(void)
{
	script_begin(4, 1);
	script_do(0, 1, busy("main;parse"));
	script_run(50);
	script_do(0, 1, busy("main;optimize"));
	script_run(50);
	CHECK_LENGTH(script_summary(NULL), "findings", 2);
	script_put("modules", "[{\"path\": \"/opt/gcc/libexec/cc1plus\", \"lines\": true}]");
	script_put("functions.=parse.module", "0");
	script_put("functions.=optimize.module", "0");
	const json_t *summary = script_summary(NULL);

	CHECK_LENGTH(summary, "findings", 1);
	CHECK_NUMBER(summary, "findings.0.predicted_speedup", 4);
	CHECK_HAS(text_in(summary, "findings.0.hint"), "run several on parts of the input");
}

static void a_late_long_job_is_to_start_first(void)
{
	script_begin(4, 5);
	script_join(0, 1, 4);
	script_do(1, 4, busy("main;@pool;work;resize"));
	script_run(50);
	script_exit(2, 3);
	script_do(1, 1, busy("main;@pool;work;transcode"));
	script_run(50);
	CHECK_HAS(text_in(script_summary(NULL), "findings.0.hint"),
		  "start the long job, in transcode");
}

static void a_stripped_lock_is_named_by_its_user(void)
{
	script_begin(2, 3);
	script_join(0, 1, 2);
	take_turns_at("mutex at libstore.so+0x15e0", 1);
	CHECK_HAS(text_in(script_summary(NULL), "findings.0.title"), "the mutex in work lets one");
}

static void a_slow_process_is_not_named_by_anothers_queue(void)
{
	script_begin(4, 3);
	int32_t queue = script_object("queue", KIND_CONDITION);

	for (int turn = 0; turn < 20; turn++) {
		script_do(2, 1, busy("main;squeeze"));
		script_do(0, 2, busy("main;@pool;unpack"));
		script_run(1);
		script_set(0, 2, waiting(STATE_BLOCKED, queue, "main;@pool;unpack"), threads(2, 1));
		script_run(4);
	}
	CHECK_TEXT(script_summary(NULL), "findings.0.object", "queue");
	script_put("processes",
		   "[{\"pid\": 1, \"name\": \"unzip\"}, {\"pid\": 2, \"name\": \"zip\"}]");
	script_put("threads.0.process", "0");
	script_put("threads.1.process", "0");
	script_put("threads.2.process", "1");
	CHECK_TEXT(script_summary(NULL), "findings.0.title", "zip is the slowest stage");
}

RUN_SUITE("words", TEST(a_slow_process_is_not_named_by_anothers_queue),
	  TEST(a_stripped_lock_is_named_by_its_user), TEST(a_short_name_keeps_what_tells_it_apart),
	  TEST(titles_fit_a_line_and_differ),
	  TEST(a_compilers_passes_are_one_finding_about_the_compiler),
	  TEST(a_late_long_job_is_to_start_first))
