/* Time on a CPU that does no work. */
#include "dump/profile/cursor.h"
#include "dump/profile/waste.h"
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <string.h>

#define CPUS 8

static int32_t wasting(enum waste_kind kind, const char *name, const char *stack)
{
	int32_t waste = (int32_t)json_array_size(json_at(script.root, "wastes"));
	int32_t activity = busy(stack);
	json_t *row = json_array_get(json_at(script.root, "activities"), (size_t)activity);

	if (waste == 0)
		json_object_set_new(script.root, "wastes", json_array());
	script_append("wastes", "{\"kind\": %d, \"name\": \"%s\"}", kind, name);
	json_array_append_new(row, json_integer(DIRECTION_NONE));
	json_array_append_new(row, json_integer(waste));
	return activity;
}

static void waste_three_quarters(enum waste_kind kind)
{
	script_begin(CPUS, CPUS);
	script_put("version", "2");
	int32_t waste = wasting(kind, "hits", "work;count");
	int32_t work = busy("work;compute");

	for (int round = 0; round < 25; round++) {
		script_do(0, CPUS, waste);
		script_run(3);
		script_do(0, CPUS, work);
		script_run(1);
	}
}

static void waste_is_no_work_and_its_removal_is_the_gain(void)
{
	for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++) {
		waste_three_quarters(kind);
		const json_t *summary = script_summary(NULL);

		CHECK_NUMBER(summary, "ledger.capacity_s", 0.8);
		CHECK_NUMBER(summary, "ledger.busy_s", 0.2);
		CHECK_NUMBER(json_at(summary, "ledger.lost_s"), waste_kind_name(kind), 0.6);
		CHECK_NUMBER(summary, "effective_parallelism", 2);
		CHECK_NUMBER(summary, "functions.=count.waste_s", 0.6);
		CHECK_NUMBER(summary, "functions.=count.self_busy_s", 0);
		CHECK_NUMBER(summary, "functions.=count.total_wait_s", 0);
		CHECK_NUMBER(summary, "threads.0.waste_s", 0.075);
		CHECK_TEXT(summary, "findings.0.cause", waste_kind_name(kind));
		CHECK_TEXT(summary, "findings.0.function", "count");
		/* Half of the work is taken to go on moving what a lock guards. */
		CHECK_NUMBER(summary, "findings.0.predicted_speedup",
			     kind == WASTE_CONTENTION ? 8 : 4);
		CHECK_HAS(text_in(summary, "verdict"), "waste");
	}
}

static void more_cpus_share_out_no_waste_but_page_faults(void)
{
	int32_t cores = 4 * CPUS;
	struct options options = {.cores = {&cores, 1, 1}};

	for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++) {
		waste_three_quarters(kind);
		CHECK_NUMBER(script_summary(&options), "projection.0.speedup",
			     kind == WASTE_PAGING ? 4 : 1 / (0.75 + 0.25 / 4));
	}
}

static void a_share_of_an_activity_can_be_declared_waste(void)
{
	script_begin(CPUS, CPUS);
	script_do(0, CPUS, busy("work"));
	script_run(100);
	script_exit(0, CPUS / 2);
	script_run(100);
	char *text = script_text();
	struct problem problem = {0};
	struct profile *profile = profile_parse(text, strlen(text), "script", &problem);
	struct waste waste = {WASTE_PAGING, "faults", PROFILE_NONE, .function = PROFILE_NONE};
	double wasted_ns = 0;
	double busy_ns = 0;
	struct view view;
	struct cursor cursor;

	CU_ASSERT_FATAL(profile && profile->activities.count == 1);
	profile_declare_waste(profile,
			      &(struct wasted_part){profile_add_waste(profile, waste), 0.3});
	view_open(&view, profile, &(struct selection){0}, &problem);
	for (cursor_open(&cursor, &view); cursor_next(&cursor);) {
		wasted_ns += cursor.duration_ns * cursor.counts[STATE_WASTING];
		busy_ns += cursor.duration_ns * cursor.counts[STATE_BUSY];
	}
	CU_ASSERT_DOUBLE_EQUAL(wasted_ns, 0.3 * 1200 * MS, 1);
	CU_ASSERT_DOUBLE_EQUAL(busy_ns, 0.7 * 1200 * MS, 1);
	CU_ASSERT_DOUBLE_EQUAL(profile->threads.items[0].state_ns[STATE_WASTING], 30 * MS, 2);
	cursor_close(&cursor);
	view_close(&view);
	profile_free(profile);
	free(text);
}

RUN_SUITE("waste", TEST(waste_is_no_work_and_its_removal_is_the_gain),
	  TEST(more_cpus_share_out_no_waste_but_page_faults),
	  TEST(a_share_of_an_activity_can_be_declared_waste))
