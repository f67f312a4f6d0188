/* qprof-dump: draws the conclusions from a profile. */
#include "dump/reports.h"

#include <stdlib.h>

#define EXIT_USAGE 2
#define EXIT_CONDITION 3

int main(int argc, char **argv)
{
	struct problem problem = {0};
	struct options options;
	int status = EXIT_SUCCESS;

	if (!options_parse(&options, argc, argv, &problem) || !reports_check(&options, &problem))
		status = EXIT_USAGE;
	else if (options.help)
		options_print_help(stdout);
	else if (options.version)
		puts("qprof-dump " QPROF_VERSION);
	else if (reports_write(&options, &problem) && !problem.found)
		status = EXIT_CONDITION;
	options_free(&options);
	if (!problem.found)
		return status;
	fprintf(stderr, "qprof-dump: %s\n", problem.text);
	return status ?: EXIT_FAILURE;
}
