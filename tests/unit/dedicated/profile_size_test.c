/* What gives way when the facts, or the profile made of them, reach their limits. */
#include "dedicated/write/output.h"
#include "tests/unit/suite.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNAPSHOTS 20000

static void generate_facts(struct facts *facts)
{
	const struct activity idle = {.where = {-1, -1, -1}, .object_class = -1, .target = -1};

	facts_init(facts);
	VECTOR_PUSH(&facts->processes, {.pid = 1, .command = -1, .count = 1});
	VECTOR_PUSH(&facts->threads,
		    {.root = -1, .last_work = {-1, -1, -1}, .long_work = {-1, -1, -1}, .count = 1});
	intern_add(&facts->series.activities, &idle, sizeof(idle), NULL);
	for (int i = 0; i < SNAPSHOTS; i++)
		series_append(&facts->series, NS_PER_MS, 0,
			      &(struct series_row){0, (int16_t)(i % 7), 0, AWAITED_UNKNOWN}, 1);
}

static json_t *write_within(off_t max_bytes)
{
	char path[] = "/tmp/qprof-test-XXXXXX";
	static struct placement placement;
	struct launch launch = {.command = (char *[]){NULL},
				.mode = "record",
				.placement = &placement,
				.end = END_EXIT};
	struct output output;
	struct facts facts;
	struct stat status;

	close(mkstemp(path));
	generate_facts(&facts);
	CU_ASSERT_FATAL(placement.topology || placement_init_here(&placement));
	CU_ASSERT_FATAL(output_open(&output, path) == 0);
	output.max_bytes = max_bytes;
	CU_ASSERT(output_replace(&output, &facts, &launch) == 0);
	CU_ASSERT(stat(path, &status) == 0 && status.st_size < max_bytes);

	json_t *profile = json_load_file(path, 0, NULL);

	unlink(path);
	close(output.locked_fd);
	output_close(&output, false);
	free(output.shown_path);
	free(output.path);
	facts_free(&facts);
	return profile;
}

static void a_profile_that_fits_is_whole(void)
{
	json_t *profile = write_within(1000000);

	CU_ASSERT_EQUAL(json_array_size(json_object_get(profile, "snapshots")), SNAPSHOTS);
	CU_ASSERT_EQUAL(json_array_size(json_object_get(profile, "losses")), 0);
	json_decref(profile);
}

static void a_larger_one_is_thinned_and_says_so(void)
{
	json_t *profile = write_within(150000);
	json_t *snapshots = json_object_get(profile, "snapshots");
	const char *code = "";
	json_int_t merged = 0;
	json_int_t total_ns = 0;

	for (size_t i = 0; i < json_array_size(snapshots); i++)
		total_ns += json_integer_value(json_array_get(json_array_get(snapshots, i), 0));
	json_unpack(profile, "{s:[{s:s,s:I}]}", "losses", "code", &code, "count", &merged);
	CU_ASSERT_EQUAL(total_ns, SNAPSHOTS * NS_PER_MS);
	CU_ASSERT_STRING_EQUAL(code, "profile_size");
	CU_ASSERT_EQUAL(merged + json_array_size(snapshots), SNAPSHOTS);
	CU_ASSERT(json_array_size(snapshots) > 1000);
	json_decref(profile);
}

static void too_many_arcs_cost_neither_calls_nor_acquisitions(void)
{
	const uint64_t functions = 800;
	struct facts facts;
	int64_t counts[ROW_TYPE_COUNT] = {0};

	facts_init(&facts);
	for (uint64_t arc = 0; arc < functions * functions; arc++)
		facts_count(&facts, &facts.counters,
			    &(struct counter_key){.key = 1 + arc % functions,
						  .caller = 1 + arc / functions,
						  .type = ROW_ARC},
			    (struct counter_value){2, 0});
	facts_count(&facts, &facts.counters, &(struct counter_key){.key = 1, .type = ROW_ACQUIRE},
		    (struct counter_value){5, 0});
	for (int32_t i = 0; i < (int32_t)facts.counters.count; i++)
		counts[((const struct counter_key *)intern_key(&facts.counters, i))->type] +=
			((const struct counter_value *)intern_value(&facts.counters, i))->count;
	CU_ASSERT_EQUAL(counts[ROW_ARC], 2 * functions * functions);
	CU_ASSERT_EQUAL(counts[ROW_ACQUIRE], 5);
	CU_ASSERT(facts.losses[LOST_CALLERS] > 0 && !facts.losses[LOST_COUNTERS]);
	facts_free(&facts);
}

RUN_SUITE("profile size", TEST(a_profile_that_fits_is_whole),
	  TEST(a_larger_one_is_thinned_and_says_so),
	  TEST(too_many_arcs_cost_neither_calls_nor_acquisitions))
