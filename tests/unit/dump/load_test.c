/* Reading profiles, good and bad. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

static void write_small_profile(void)
{
	script_begin(2, 2);
	script_do(0, 1, busy("main;+lock;update"));
	script_set(1, 1, waiting(STATE_BLOCKED, 0, "main;@pool;work"), threads(0, 1));
	script_run(3);
}

/* The problem with the text, or "". */
static struct problem parse(const char *text, size_t length)
{
	char *copy = memcpy(xcalloc(length + 1, 1), text, length);
	struct problem problem = {0};
	struct profile *profile = profile_parse(copy, length, "p.json", &problem);

	CU_ASSERT(!profile == problem.found);
	profile_free(profile);
	free(copy);
	return problem;
}

static void every_truncation_is_refused(void)
{
	write_small_profile();
	char *text = script_text();

	CU_ASSERT(!parse(text, strlen(text)).found);
	CHECK_HAS(parse(text, 0).text, "p.json: the file is empty");
	for (size_t length = 1; length < strlen(text); length++)
		CHECK_HAS(parse(text, length).text, "p.json: truncated");
	free(text);
}

static void each_fault_is_named(void)
{
	static const char *const faults[][3] = {
		{"format", "\"other\"", "not a qprof profile"},
		{"version", "3", "version 3 is newer"},
		{"processes", "[{\"parent\": 0}]", "processes[0]: parent 0"},
		{"processes", "[{\"command\": [1]}]", "the argument is not a string"},
		{"threads.1.creator", "1", "threads[1]: creator is not an earlier thread"},
		{"threads.1.creator", "2", "threads[1]: creator is not an earlier thread"},
		{"run", "7", "run is not an object"},
		{"run.wall_ns", "999999999", "the snapshots last"},
		{"functions", "[]", "locations[0]: function 0 is out of range"},
		{"contexts", "[[0, 0, 0, -1]]", "contexts[0]: parent 0 is out of range"},
		{"contexts", "[[-1, 1, 9, -1]]", "contexts[0]: index 9"},
		{"activities", "[[4, -1, 0, -1, -1, -1]]", "state 4"},
		{"activities", "[[0, -1]]", "too short"},
		{"snapshots", "[[-5, 0]]", "duration_ns -5"},
		{"snapshots", "[[5, 0, 2, 0, 0, -1]]", "thread 2"},
		{"snapshots", "[[5, 0, 0, 0, 0]]", "incomplete"},
		{"snapshots", "[[5.5, 0]]", "integer expected"},
		{"snapshots", "{}", "'[' expected"},
		{"thread_sets", "[[0, 2]]", "thread_sets[0]: thread 2"},
		{"threads.1.affinity", "[[0, 0]]", "cpu_set 0"},
		{"threads.1.name", "5", "threads[1]: name is not a string"},
		{"stages.0.sites", "[[1, 0, 1, 1, 1]]", "sites[0]: object 1"},
		{"stages.0.holds", "[[1, 1, 1, 1, 1]]", "holds[0]: object 1"},
		{"stages.0.holds", "[[0, 1, 1, -2, 1]]", "shared_ns -2"},
		{"machine.quota", "{\"quota_ns\": 5, \"period_ns\": 0}", "period_ns 0"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
		write_small_profile();
		script_put(faults[i][0], faults[i][1]);
		char *text = script_text();

		CHECK_HAS(parse(text, strlen(text)).text, faults[i][2]);
		free(text);
	}
}

static void a_newer_version_is_named_whatever_its_tables_hold(void)
{
	static const char text[] =
		"{\"snapshots\": \"packed\", \"format\": \"qprof\", \"version\": 7}";

	CHECK_HAS(parse(text, strlen(text)).text, "version 7 is newer");
}

static void layout_and_number_style_mean_nothing(void)
{
	static const char text[] =
		"\xef\xbb\xbf{\r\n\t\"snapshots\" : [ [ 1e+3 , 0 "
		"]\r\n],\"version\":1.0,\"later\":[{}],"
		"\"run\":{\"wall_ns\":1e3,\"end\":\"exit\"},\"format\":\"qprof\"}\r\n";

	CU_ASSERT_STRING_EQUAL(parse(text, strlen(text)).text, "");
}

static void holds_are_read_if_present(void)
{
	for (size_t count = 0; count <= 1; count++) {
		write_small_profile();
		if (count)
			script_put("stages.0.holds", "[[0, 2, 9, 3, 7]]");

		char *text = script_text();
		struct problem problem = {0};
		struct profile *profile = profile_parse(text, strlen(text), "p.json", &problem);

		CU_ASSERT_PTR_NOT_NULL_FATAL(profile);
		CU_ASSERT_EQUAL(profile->stages.items[0].holds.count, count);
		FOR_EACH (row, &profile->stages.items[0].holds)
			CU_ASSERT(row->object == 0 && row->timed_count == 2 &&
				  row->exclusive_ns == 9 && row->shared_ns == 3 &&
				  row->hottest_ns == 7);
		profile_free(profile);
		free(text);
	}
}

static void names_are_made_harmless(void)
{
	char text[] =
		"{\"format\":\"qprof\",\"version\":1,\"run\":{\"end\":\"exit\"},\"snapshots\":[],"
		"\"files\":[\"a\\u001b[2J\\u009b\\u0000\", \"caf\xe9 \xc3\xa9\"]}";
	struct problem problem = {0};
	struct profile *profile = profile_parse(text, strlen(text), "p.json", &problem);

	CU_ASSERT_PTR_NOT_NULL_FATAL(profile);
	CU_ASSERT_STRING_EQUAL(profile->files.items[0], "a?[2J???");
	CU_ASSERT_STRING_EQUAL(profile->files.items[1], "caf? \xc3\xa9");
	profile_free(profile);
}

static void save(const char *path, const char *mode)
{
	char *text = script_text();
	gzFile file = gzopen(path, mode);

	CU_ASSERT(gzputs(file, text) > 0);
	gzclose(file);
	free(text);
}

static void gzip_is_read_and_checked(void)
{
	char path[] = "/tmp/qprof-load-XXXXXX";
	struct problem problem = {0};

	close(mkstemp(path));
	write_small_profile();
	save(path, "wb");
	struct profile *profile = profile_load(path, &problem);

	CU_ASSERT(profile && profile->snapshots.count == 3);
	profile_free(profile);
	CU_ASSERT(truncate(path, 100) == 0 && !profile_load(path, &problem));
	CHECK_HAS(problem.text, "truncated");
	unlink(path);
}

static enum run_end end_after_loading(const char *path)
{
	struct problem problem = {0};
	struct profile *profile = profile_load(path, &problem);
	enum run_end end = profile ? profile->run.end : END_EXIT;

	profile_free(profile);
	return end;
}

static void save_checkpoint(const char *path, pid_t program)
{
	write_small_profile();
	script_put("run.end", "\"running\"");
	script_put("processes", "[]");
	script_append("processes", "{\"pid\": %d, \"running\": true}", program);
	save(path, "wT");
}

static void the_final_profile_of_a_zombie_is_waited_for(void)
{
	char path[] = "/tmp/qprof-load-XXXXXX";
	int checkpoint = mkstemp(path);
	char *final = xasprintf("%s.final", path);
	pid_t program = fork();

	if (program == 0)
		_exit(0);
	waitid(P_PID, (id_t)program, &(siginfo_t){0}, WEXITED | WNOWAIT);
	flock(checkpoint, LOCK_EX);
	save_checkpoint(path, getpid());
	CU_ASSERT_EQUAL(end_after_loading(path), END_RUNNING);
	save_checkpoint(path, program);
	script_put("run.end", "\"died\"");
	save(final, "wT");
	pid_t sampler = fork();

	if (sampler == 0) {
		usleep(100000);
		_exit(rename(final, path));
	}
	close(checkpoint);
	CU_ASSERT_EQUAL(end_after_loading(path), END_DIED);
	waitpid(program, NULL, 0);
	waitpid(sampler, NULL, 0);
	unlink(path);
	free(final);
}

RUN_SUITE("load", TEST(every_truncation_is_refused), TEST(each_fault_is_named),
	  TEST(a_newer_version_is_named_whatever_its_tables_hold),
	  TEST(layout_and_number_style_mean_nothing), TEST(holds_are_read_if_present),
	  TEST(names_are_made_harmless), TEST(gzip_is_read_and_checked),
	  TEST(the_final_profile_of_a_zombie_is_waited_for))
