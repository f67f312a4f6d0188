#include "lib/common/memory.h"
#include "tests/unit/dedicated/symbol_fixtures.h"
#include "tests/unit/suite.h"

#include <pthread.h>

#define MUTEX sizeof(pthread_mutex_t)
#define BUCKET (sizeof(long) + MUTEX)
#define ACCOUNT (BUCKET + sizeof(long))
#define QUEUE_LOCK (sizeof(long) + sizeof(pthread_cond_t))

struct example {
	const char *symbol;
	size_t offset;
	size_t bytes;
	const char *name;
	const char *instance;
};

static void check(const char *fixture, const struct example *examples, size_t count)
{
	struct binary *binary = fixture_open(fixture);

	for (const struct example *example = examples; example < examples + count; example++) {
		uint64_t start = fixture_symbol(fixture, example->symbol).start;
		struct source_variable found;

		CU_ASSERT_FATAL(
			binary_variable(binary, start + example->offset, example->bytes, &found));
		ASSERT_TEXT(found.name, example->name);
		ASSERT_TEXT(found.instance, example->instance ? example->instance : example->name);
		CU_ASSERT_EQUAL(found.address, start);
	}
	binary_close(binary);
}

static void c_members_and_elements(void)
{
	static const char *const builds[] = {"gcc-O0",    "gcc-dwarf4", "gcc-lto",
					     "gcc-split", "clang-O2",   "library.so"};
	static const struct example examples[] = {
		{"ledger_lock", 0, MUTEX, "ledger_lock", NULL},
		{"ledger_lock", 0, 0, "ledger_lock", NULL},
		{"buckets", 17 * BUCKET + 8, MUTEX, "buckets[].lock", "buckets[17].lock"},
		{"buckets", 8, 4, "buckets[].lock", "buckets[0].lock"},
		{"server", 8, sizeof(pthread_cond_t), "server.queue.filled", NULL},
		{"server", QUEUE_LOCK, 0, "server.queue.lock", NULL},
		{"server", QUEUE_LOCK + 128 + 6 * sizeof(int), 4, "server.grid[][]",
		 "server.grid[1][2]"},
		{"flagged", 4, 4, "flagged.lock", NULL},
		{"*once*", 8, MUTEX, "once.lock", NULL},
		{".gomp_critical_user_tally*", 0, 0, "tally", NULL},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(builds); i++)
		check(builds[i], examples, ARRAY_LENGTH(examples));
}

static void cxx_stops_at_the_standard_library(void)
{
	static const struct example examples[] = {
		{"_ZN4bank5auditE", 0, MUTEX, "bank::audit", NULL},
		{"_ZN4bank5auditE", 0, 0, "bank::audit", NULL},
		{"_ZN4bank8accountsE", 3 * ACCOUNT + 8, 4, "bank::accounts[].mutex",
		 "bank::accounts[3].mutex"},
		{"_ZZ*till", 0, MUTEX, "bank::Clerk::count::till", NULL},
	};

	check("g++-O2", examples, ARRAY_LENGTH(examples));
	check("clang++-O2", examples, ARRAY_LENGTH(examples));
}

static void fortran_counts_from_one_by_columns(void)
{
	check("gfortran",
	      &(struct example){"*_locks", 5 * sizeof(int64_t), 8, "heat::locks[][]",
				"heat::locks[3][2]"},
	      1);
}

static void without_dwarf_there_is_the_symbol(void)
{
	static const struct example examples[] = {
		{"buckets", 0x28, MUTEX, "buckets", "buckets+0x28"},
		{"once.*", 0, MUTEX, "once", NULL},
	};

	check("no-dwarf", examples, ARRAY_LENGTH(examples));
}

static void a_variable_has_its_line_and_code_is_no_variable(void)
{
	struct binary *binary = fixture_open("gcc-O2");
	struct source_variable found;

	CU_ASSERT_FATAL(
		binary_variable(binary, fixture_symbol("gcc-O2", "once.*").start, 0, &found));
	CU_ASSERT_EQUAL(found.line, fixture_line("shapes.c", "once"));
	CU_ASSERT(!binary_variable(binary, fixture_symbol("gcc-O2", "main").start, 0, &found));
	binary_close(binary);
}

RUN_SUITE("variable", TEST(c_members_and_elements), TEST(cxx_stops_at_the_standard_library),
	  TEST(fortran_counts_from_one_by_columns), TEST(without_dwarf_there_is_the_symbol),
	  TEST(a_variable_has_its_line_and_code_is_no_variable))
