/* The main function of a unit test: `RUN_SUITE("ledger", TEST(adds_up), TEST(is_never_negative))`.
 */
#ifndef QPROF_TESTS_SUITE_H
#define QPROF_TESTS_SUITE_H

#include <CUnit/Basic.h>
#include <stdlib.h>

#define TEST(function) ((CU_TestInfo){#function, function})

#define RUN_SUITE(name, ...)                                                                       \
	int main(void)                                                                             \
	{                                                                                          \
		return suite_run(name, (CU_TestInfo[]){__VA_ARGS__, CU_TEST_INFO_NULL});           \
	}

static inline int suite_run(const char *name, CU_TestInfo *tests)
{
	CU_SuiteInfo suites[] = {{.pName = name, .pTests = tests}, CU_SUITE_INFO_NULL};

	CU_set_error_action(CUEA_ABORT);
	CU_initialize_registry();
	CU_register_suites(suites);
	CU_basic_run_tests();

	unsigned failures = CU_get_number_of_failure_records();

	CU_cleanup_registry();
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif
