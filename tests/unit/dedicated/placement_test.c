#include "dedicated/placement/placement.h"
#include "tests/unit/dedicated/symbol_fixtures.h"
#include "tests/unit/suite.h"

#include <errno.h>
#include <sched.h>

static struct placement placement;

static hwloc_bitmap_t cpus_of(const char *list)
{
	static hwloc_bitmap_t cpus;

	if (!cpus)
		cpus = hwloc_bitmap_alloc();
	hwloc_bitmap_list_sscanf(cpus, list);
	return cpus;
}

static void start(const char *synthetic, const char *allocation)
{
	placement_destroy(&placement);
	CU_ASSERT_FATAL(placement_init(&placement, synthetic, cpus_of(allocation)) == 0);
}

static void expect_reserved(int wanted, int granted, const char *program, const char *reserved)
{
	int cpus[128];

	CU_ASSERT_FATAL(placement_reserve(&placement, wanted, cpus) == granted);
	CU_ASSERT(hwloc_bitmap_isequal(placement.program, cpus_of(program)));
	CU_ASSERT(hwloc_bitmap_isequal(placement.reserved, cpus_of(reserved)));
	for (int i = 0; i < granted; i++)
		CU_ASSERT(hwloc_bitmap_isset(placement.reserved, cpus[i]));
}

static void whole_cores_are_reserved_up_to_half(void)
{
	start("package:1 core:4 pu:2", "0-7");
	expect_reserved(1, 1, "0-5", "6-7");
	expect_reserved(9, 1, "0-3", "4-7");
	start("package:2 core:64 pu:2", "0-255");
	expect_reserved(100, 64, "0-127", "128-255");
	/* Linux numbers the second threads after all the first. */
	start("core:4 pu:2(indexes=0,4,1,5,2,6,3,7)", "0-7");
	expect_reserved(1, 1, "0-2,4-6", "3,7");
}

static void nothing_outside_the_allocation_is_taken(void)
{
	start("core:8 pu:2", "1,2,4");
	expect_reserved(2, 1, "1-2", "4");
	start("core:8 pu:2", "2-3");
	expect_reserved(1, 0, "2-3", "");
	start("core:8 pu:2", "5");
	expect_reserved(1, 0, "5", "");
	start("pu:4", "0-3");
	expect_reserved(1, 1, "0-2", "3");
}

static void a_free_cpu_has_no_busy_sibling(void)
{
	start("package:2 core:2 pu:2", "0-6");
	CU_ASSERT_EQUAL(placement_free_cpu(&placement, cpus_of("0"), -1), 6);
	CU_ASSERT_EQUAL(placement_free_cpu(&placement, cpus_of("0"), 3), 3);
	CU_ASSERT_EQUAL(placement_free_cpu(&placement, cpus_of("0"), 7), 6);
	CU_ASSERT_EQUAL(placement_free_cpu(&placement, cpus_of("2,7"), 3), 4);
	CU_ASSERT_EQUAL(placement_free_cpu(&placement, cpus_of("0,2,4,6"), 3), -1);
}

static void positions_tell_core_package_and_node(void)
{
	struct cpu_position position;

	start("package:2 numa:2 l3:1 core:4 pu:2", "0");
	CU_ASSERT_FATAL(placement_position(&placement, 27, &position));
	CU_ASSERT(position.core == 13 && position.package == 1 && position.numa == 3);
	CU_ASSERT(!placement_position(&placement, 32, &position));
	CU_ASSERT(!placement_position(&placement, -1, &position));
}

static void the_environment_may_describe_the_machine(void)
{
	setenv("HWLOC_SYNTHETIC", "core:100 pu:2", 1);
	start(NULL, "0-199");
	unsetenv("HWLOC_SYNTHETIC");
	expect_reserved(1, 1, "0-197", "198-199");
	placement_destroy(&placement);
	CU_ASSERT_EQUAL(placement_init(&placement, "nonsense", cpus_of("0")), -EINVAL);
}

static void loading_this_machine_leaves_no_trace(void)
{
	struct cpu_position position;
	cpu_set_t before;
	cpu_set_t after;

	sched_getaffinity(0, sizeof(before), &before);
	unsetenv("HWLOC_PLUGINS_PATH");
	start(NULL, "0");
	CU_ASSERT_PTR_NULL(getenv("HWLOC_PLUGINS_PATH"));
	setenv("HWLOC_PLUGINS_PATH", "kept", 1);
	start(NULL, "0");
	ASSERT_TEXT(getenv("HWLOC_PLUGINS_PATH"), "kept");
	sched_getaffinity(0, sizeof(after), &after);
	CU_ASSERT(CPU_EQUAL(&before, &after));
	CU_ASSERT(placement_position(&placement, sched_getcpu(), &position));
}

#if HWLOC_API_VERSION >= 0x20400
static void add_kind(const char *cpus, char *capacity, char *megahertz)
{
	struct hwloc_info_s infos[] = {{"LinuxCapacity", capacity}, {"FrequencyMaxMHz", megahertz}};

	CU_ASSERT(hwloc_cpukinds_register(placement.topology, cpus_of(cpus), -1, 2, infos, 0) == 0);
}
#endif

static void kinds_of_core_have_speeds(void)
{
	start("core:6 pu:1", "0-5");
	CU_ASSERT_EQUAL(placement_speed_percent(&placement, 5), 100);
#if HWLOC_API_VERSION >= 0x20400
	add_kind("0-1", "1024", "5000");
	add_kind("2-3", "1024", "4800");
	add_kind("4-5", "1024", "3750");
	CU_ASSERT_EQUAL(placement_speed_percent(&placement, 2), 100);
	CU_ASSERT_EQUAL(placement_speed_percent(&placement, 5), 75);
	start("core:4 pu:1", "0-3");
	add_kind("0-1", "256", "1800");
	add_kind("2-3", "1024", "2400");
	CU_ASSERT_EQUAL(placement_speed_percent(&placement, 0), 25);
	CU_ASSERT_EQUAL(placement_speed_percent(&placement, 3), 100);
#endif
}

RUN_SUITE("placement", TEST(kinds_of_core_have_speeds), TEST(whole_cores_are_reserved_up_to_half),
	  TEST(nothing_outside_the_allocation_is_taken), TEST(a_free_cpu_has_no_busy_sibling),
	  TEST(positions_tell_core_package_and_node),
	  TEST(the_environment_may_describe_the_machine),
	  TEST(loading_this_machine_leaves_no_trace))
