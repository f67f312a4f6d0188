/* What must hold for any profile, tried on random ones with fixed seeds. */
#include "dump/profile/utf8.h"
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <string.h>

#define SEEDS 150
#define TOLERANCE_S 1e-6

static unsigned seed;

static int draw(int count)
{
	return rand_r(&seed) % count;
}

static void change_thread(int thread, int *spare_cpus)
{
	static const char *const stacks[] = {
		"",
		"main",
		"main;f;f",
		"main;@pool",
		"main;@pool;g;+m0;h",
		"main;f;+m1;+m0;~memcpy",
		"main;g;!hook",
		"main;std::map<std::string, std::vector<int>>::a_function_with_a_long_name",
	};
	const char *stack = stacks[draw(ARRAY_LENGTH(stacks))];
	enum object_kind kind = (enum object_kind)draw(KIND_COUNT);
	int32_t object = script_object(draw(2) ? "m0" : object_kind_name(kind), kind);
	int first = draw(script.threads);
	int32_t awaited = draw(4) ? threads(first, draw(script.threads - first + 1)) : -1 - draw(4);
	int choice = *spare_cpus > 0 ? draw(8) : 3 + draw(5);

	*spare_cpus -= choice < 3;
	if (choice < 2)
		script_do(thread, 1, busy(stack));
	else if (choice < 5)
		script_set(thread, 1, waiting((enum thread_state)(choice - 1), object, stack),
			   awaited);
	else if (choice == 5)
		script_do(thread, 1, ready(stack));
	else if (choice == 6)
		script_set(thread, 1,
			   blocked((enum wait_reason)(REASON_SLEEP +
						      draw(REASON_COUNT - REASON_SLEEP)),
				   stack),
			   awaited);
	else
		script_exit(thread, 1);
}

static void write_random_profile(unsigned from_seed)
{
	seed = from_seed;
	int cpus = 1 + draw(draw(2) ? 4 : 64);

	script_begin(cpus, 1 + draw(12));
	script_object("m0", KIND_MUTEX);
	script_put("cpu_sets", "[[0]]");
	script_put("threads.0.affinity", "[[0, 0]]");
	script_put("threads.0.stuck_ns", "0");
	if (draw(4) == 0)
		script_put("machine.quota", "{\"quota_ns\": 7500000, \"period_ns\": 5000000}");
	for (int snapshots = 1 + draw(25); snapshots > 0; snapshots--) {
		int spare_cpus = cpus;

		for (int thread = 0; thread < script.threads; thread++)
			change_thread(thread, &spare_cpus);
		script.stage = draw(10) ? 0 : STAGE_PAUSED;
		script_snapshot(draw(3 * MS));
		script_append("intervals",
			      "{\"end_ns\": %lld, \"overhead_ns\": %d, \"throttled_periods\": %d, "
			      "\"cpus\": [[0, %d, 0, %d, 0]]}",
			      (long long)script.now_ns, draw(MS), draw(5) == 0, draw(9 * MS),
			      draw(MS));
	}
}

static double sum_of(const json_t *array, const char *key)
{
	double sum = 0;

	for (size_t i = 0; i < json_array_size(array); i++)
		sum += number_in(json_array_get(array, i), key);
	return sum;
}

static void check_ledger(const json_t *summary)
{
	double sum_s = number_in(summary, "ledger.busy_s");
	double allowed_s = number_in(summary, "cpus") * number_in(summary, "wall_s");
	const char *cause;
	json_t *lost;

	json_object_foreach (json_at(summary, "ledger.lost_s"), cause, lost) {
		CU_ASSERT(json_is_number(lost) && json_number_value(lost) >= 0);
		sum_s += json_number_value(lost);
	}
	CU_ASSERT(number_is_near(summary, "ledger.capacity_s", sum_s, TOLERANCE_S));
	if (json_is_null(json_at(summary, "quota")))
		CU_ASSERT(number_is_near(summary, "ledger.capacity_s", allowed_s, TOLERANCE_S));
}

static void check_lists(const json_t *summary)
{
	double last_speedup = INFINITY;
	size_t i;
	json_t *entry;

	json_array_foreach (json_at(summary, "objects"), i, entry) {
		double states_s = number_in(entry, "spin_s") + number_in(entry, "blocked_s") +
				  number_in(entry, "ready_s");

		CU_ASSERT(number_is_near(entry, "wait_s", states_s, TOLERANCE_S));
		CU_ASSERT(number_is_near(entry, "wait_s", sum_of(json_at(entry, "blame"), "wait_s"),
					 TOLERANCE_S));
	}
	json_array_foreach (json_at(summary, "functions"), i, entry) {
		CU_ASSERT(number_in(entry, "self_normalized_s") <=
			  number_in(entry, "total_normalized_s"));
		CU_ASSERT(number_in(entry, "total_normalized_s") <=
			  number_in(summary, "wall_s") + TOLERANCE_S);
	}
	json_array_foreach (json_at(summary, "findings"), i, entry) {
		double speedup = number_in(entry, "predicted_speedup");

		CU_ASSERT(speedup > 1 && speedup <= last_speedup);
		last_speedup = speedup;
	}
}

static void everything_adds_up(void)
{
	for (unsigned i = 0; i < SEEDS; i++) {
		write_random_profile(i);
		const json_t *summary =
			script_summary(&(struct options){.selection.to_ns = i % 3 ? 0 : 9 * MS});
		double normalized_s = sum_of(json_at(summary, "functions"), "self_normalized_s");

		CU_ASSERT(number_is_near(summary, "wall_s",
					 normalized_s + number_in(summary, "none_busy_s"),
					 TOLERANCE_S));
		check_ledger(summary);
		check_lists(summary);
	}
}

static void the_text_fits_the_terminal(void)
{
	setenv("COLUMNS", "80", 1);
	for (unsigned i = 0; i < SEEDS; i++) {
		write_random_profile(i);
		char *report = script_report(&(struct options){.all = i % 2});
		char *rest = report;

		CU_ASSERT(!strchr(report, '\033') && !strstr(report, "nan "));
		for (const char *line; (line = strsep(&rest, "\n"));)
			if (utf8_width(line) > 80)
				CHECK_HAS(line, "a line of at most 80 characters");
		free(report);
	}
}

RUN_SUITE("properties", TEST(everything_adds_up), TEST(the_text_fits_the_terminal))
