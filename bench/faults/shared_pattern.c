/* Threads match against one compiled pattern, which regexec() locks. Fixed: a copy each. */
#include "bench/faults/brief_work.h"

#include <regex.h>

#define PATTERN "([a-z]+ )+[0-9]+$"

static regex_t shared;

NOT_INLINED static void match_line(const regex_t *pattern)
{
	regmatch_t parts[2];

	if (regexec(pattern, "the quick brown fox jumps over the lazy dog once more 2024", 2, parts,
		    0))
		errx(EXIT_FAILURE, "the line does not match");
}

static void *filter_lines(void *unused)
{
	regex_t own;

	regcomp(&own, PATTERN, REG_EXTENDED);
	for (int line = 0; line < 50000; line++) {
		COMPUTE(1);
		match_line(fixed ? &own : &shared);
	}
	regfree(&own);
	return unused;
}

static void run(void)
{
	regcomp(&shared, PATTERN, REG_EXTENDED);
	team_run(cpus, filter_lines);
}
