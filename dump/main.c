/* qprof-dump: draws the conclusions from a profile. */
#include "dump/formats.h"
#include "dump/output.h"
#include "dump/subject.h"

#include <stdlib.h>
#include <unistd.h>

#define EXIT_USAGE 2

static void write_report(const struct options *options, struct problem *problem)
{
	const struct format *format = format_find(options->format);
	struct subject subject;
	struct output output;

	if (options->paths.count > 1) {
		problem_set(problem, "give one profile");
		return;
	}
	if (!subject_open(&subject, options->paths.items[0], options, problem))
		return;
	if (output_open(&output, options->output, options, problem)) {
		if (format->binary && isatty(fileno(output.stream)))
			problem_set(problem, "--format %s is binary: give -o FILE", format->name);
		else
			format->write(output.stream, subject.analysis, options, problem);
		output_close(&output, problem);
	}
	subject_close(&subject);
}

int main(int argc, char **argv)
{
	struct problem problem = {0};
	struct options options;
	int status = EXIT_SUCCESS;

	if (!options_parse(&options, argc, argv, &problem))
		status = EXIT_USAGE;
	else if (options.help)
		options_print_help(stdout);
	else if (options.version)
		puts("qprof-dump " QPROF_VERSION);
	else
		write_report(&options, &problem);
	options_free(&options);
	if (!problem.found)
		return status;
	fprintf(stderr, "qprof-dump: %s\n", problem.text);
	return status ?: EXIT_FAILURE;
}
