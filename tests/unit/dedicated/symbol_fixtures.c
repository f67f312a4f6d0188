#include "tests/unit/dedicated/symbol_fixtures.h"

#include "lib/common/memory.h"

#include <CUnit/CUnit.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

const char *fixture_path(const char *name)
{
	static char path[PATH_MAX];
	char *test = realpath("/proc/self/exe", NULL);

	snprintf(path, sizeof(path), "%s/fixtures/%s", dirname(test), name);
	free(test);
	return path;
}

struct binary *fixture_open(const char *name)
{
	struct binary *binary = binary_open(fixture_path(name), "");

	CU_ASSERT_PTR_NULL_FATAL(binary_problem(binary));
	return binary;
}

struct address_range fixture_symbol(const char *fixture, const char *name)
{
	setenv("FIXTURE", fixture_path(fixture), 1);
	FILE *listing = popen("nm --portability --defined-only \"$FIXTURE\"", "r");
	struct address_range found = {0};
	char line[4096];

	while (fgets(line, sizeof(line), listing)) {
		char *rest = line;
		uint64_t bytes;

		if (!found.end && fnmatch(name, strsep(&rest, " "), 0) == 0 && rest &&
		    sscanf(rest, "%*c %" SCNx64 " %" SCNx64, &found.start, &bytes) == 2)
			found.end = found.start + bytes;
	}
	pclose(listing);
	if (!found.end)
		fprintf(stderr, "%s has no symbol %s\n", fixture, name);
	CU_ASSERT_FATAL(found.end != 0);
	return found;
}

int fixture_line(const char *source, const char *mark)
{
	char *path = xasprintf("tests/programs/symbols/%s", source);
	char *wanted = xasprintf("mark: %s", mark);
	FILE *file = fopen(path, "r");
	char line[256];
	int number = 1;

	CU_ASSERT_PTR_NOT_NULL_FATAL(file);
	while (fgets(line, sizeof(line), file) && !strstr(line, wanted))
		number++;
	fclose(file);
	free(wanted);
	free(path);
	return number;
}

void assert_text(const char *actual, const char *expected, const char *file, int line)
{
	char *message = xasprintf("\"%s\" is not \"%s\"", actual ? actual : "(null)", expected);

	CU_assertImplementation(actual && strcmp(actual, expected) == 0, line, message, file, "",
				CU_FALSE);
	free(message);
}
