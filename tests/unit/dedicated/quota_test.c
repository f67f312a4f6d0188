#include "dedicated/sample/quotas.h"
#include "lib/common/memory.h"
#include "tests/unit/suite.h"

#include <ftw.h>
#include <sys/stat.h>

#define UNIFIED_MOUNT "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"

struct outcome {
	struct quota quota;
	struct throttling throttling;
	bool has_throttling;
};

static void write_file(const char *root, const char *name, const char *text)
{
	char *path = xasprintf("%s/%s", root, name);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	FILE *file = fopen(path, "w");

	CU_ASSERT_PTR_NOT_NULL_FATAL(file);
	fputs(text, file);
	fclose(file);
	free(path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

/* `files` alternates names and contents, and ends with NULL. */
static struct outcome read_tree(const char *membership, const char *mounts,
				const char *const *files)
{
	char root[] = "/tmp/qprof-quota-XXXXXX";
	struct outcome outcome = {0};
	struct cgroup cgroup;

	CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(root));
	write_file(root, "proc/self/cgroup", membership);
	write_file(root, "proc/self/mountinfo", mounts);
	for (; *files; files += 2)
		write_file(root, files[0], files[1]);
	if (cgroup_of_process(&cgroup, root, 0))
		cgroup_locate(&cgroup, root);
	outcome.quota = quota_of_cgroup(&cgroup);
	if (outcome.quota.quota_ns) {
		cgroup.directory[outcome.quota.directory_bytes] = '\0';
		outcome.has_throttling =
			quota_read_throttling(cgroup.directory, &outcome.throttling);
	}
	cgroup_free(&cgroup);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return outcome;
}

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void the_tightest_ancestor_wins(void)
{
	struct outcome found =
		read_tree("0::/a/b/c\n", UNIFIED_MOUNT,
			  FILES("cg/a/b/c/cpu.max", "max 100000\n", "cg/a/b/cpu.max",
				"20000 10000\n", "cg/a/cpu.max", "150000 100000\n", "cg/a/cpu.stat",
				"usage_usec 9\nnr_periods 7\nnr_throttled 3\nthrottled_usec 50\n"));

	CU_ASSERT(found.quota.quota_ns == 150000000 && found.quota.period_ns == 100000000);
	CU_ASSERT(found.has_throttling && found.throttling.periods == 7);
	CU_ASSERT(found.throttling.throttled_periods == 3 &&
		  found.throttling.throttled_ns == 50000);
}

static void a_namespace_has_its_limit_at_the_mount(void)
{
	struct outcome found =
		read_tree("0::/\n", UNIFIED_MOUNT, FILES("cg/cpu.max", "50000 100000\n"));

	CU_ASSERT_EQUAL(found.quota.quota_ns, 50000000);
}

static void a_version_1_container_mounts_its_own_subtree(void)
{
	struct outcome found = read_tree(
		"5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n",
		UNIFIED_MOUNT
		"31 20 0:27 /docker/abc /cpu\\040v1 ro - cgroup cgroup rw,cpu,cpuacct\n"
		"32 20 0:28 / /cpuset ro - cgroup cgroup rw,cpuset\n"
		"33 20 0:27 /docker/ab /wrong ro - cgroup cgroup rw,cpu,cpuacct\n",
		FILES("cpu v1/cpu.cfs_quota_us", "25000\n", "cpu v1/cpu.cfs_period_us", "50000\n",
		      "cpu v1/cpu.stat", "nr_periods 2\nnr_throttled 1\nthrottled_time 77\n"));

	CU_ASSERT(found.quota.quota_ns == 25000000 && found.quota.period_ns == 50000000);
	CU_ASSERT_EQUAL(found.throttling.throttled_ns, 77);
}

static void no_limit_and_nonsense_give_no_quota(void)
{
	struct outcome outcomes[] = {
		read_tree("1:cpu:/\n", "31 20 0:27 / /cg ro - cgroup cgroup rw,cpu\n",
			  FILES("cg/cpu.cfs_quota_us", "-1\n", "cg/cpu.cfs_period_us", "100000\n")),
		read_tree("0::/\n", UNIFIED_MOUNT, FILES("cg/cpu.max", "5000 0\n")),
		read_tree("0::/../outside\n", UNIFIED_MOUNT, FILES("cg/cpu.max", "5000 10000\n")),
		read_tree("junk\n0::/\n", " - cgroup2\n-\n", FILES("cg/cpu.max", "5000 10000\n")),
	};

	for (size_t i = 0; i < ARRAY_LENGTH(outcomes); i++)
		CU_ASSERT(outcomes[i].quota.quota_ns == 0 && !outcomes[i].has_throttling);
}

static void a_process_is_followed_from_cgroup_to_cgroup(void)
{
	char root[] = "/tmp/qprof-quota-XXXXXX";
	struct quotas quotas;

	CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(root));
	write_file(root, "proc/self/mountinfo", UNIFIED_MOUNT);
	write_file(root, "proc/7/cgroup", "0::/\n");
	write_file(root, "cg/job/cpu.max", "20000 100000\n");
	write_file(root, "cg/job/cpu.stat", "nr_periods 50\nnr_throttled 40\n");
	quotas_init(&quotas, root);
	CU_ASSERT_EQUAL(quotas_follow(&quotas, 7, -1), -1);
	quotas_add_demand(&quotas, -1, 5);

	/* Two processes under one limit count it once, and from when they came. */
	write_file(root, "proc/7/cgroup", "0::/job/a\n");
	write_file(root, "proc/8/cgroup", "0::/job/b\n");
	int32_t job = quotas_follow(&quotas, 7, -1);

	CU_ASSERT(job >= 0 && quotas_follow(&quotas, 8, -1) == job);
	CU_ASSERT_EQUAL(quotas_follow(&quotas, 9, job), job);
	quotas_add_demand(&quotas, job, 95);
	write_file(root, "cg/job/cpu.stat", "nr_periods 53\nnr_throttled 42\n");
	CU_ASSERT_EQUAL(quotas_settle(&quotas).throttled_periods, 2);
	CU_ASSERT_EQUAL(quotas_prevailing(&quotas).quota_ns, 20000000);

	/* With half of the demand under another limit, neither is the launch's. */
	write_file(root, "cg/job/cpu.max", "50000 100000\n");
	quotas_add_demand(&quotas, quotas_follow(&quotas, 7, job), 100);
	write_file(root, "cg/job/cpu.stat", "nr_periods 54\nnr_throttled 43\n");
	CU_ASSERT_EQUAL(quotas_settle(&quotas).throttled_periods, 1);
	CU_ASSERT_EQUAL(quotas_prevailing(&quotas).quota_ns, 0);

	write_file(root, "cg/job/cpu.stat", "nr_periods 99\nnr_throttled 88\n");
	CU_ASSERT_EQUAL(quotas_settle(&quotas).throttled_periods, 0);
	quotas_free(&quotas);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

RUN_SUITE("quota", TEST(a_process_is_followed_from_cgroup_to_cgroup),
	  TEST(the_tightest_ancestor_wins), TEST(a_namespace_has_its_limit_at_the_mount),
	  TEST(a_version_1_container_mounts_its_own_subtree),
	  TEST(no_limit_and_nonsense_give_no_quota))
