/* qprof record: turns its options into the variables that a linked program would be given. */
#include "dedicated/cli/commands.h"
#include "dedicated/cli/launch.h"
#include "dedicated/cli/scale.h"
#include "dedicated/serve/inherited.h"
#include "dedicated/serve/sampler.h"
#include "dedicated/serve/settings.h"
#include "lib/common/memory.h"

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

/* getopt's value for an option with no letter is this plus its index. */
#define FIRST_LONG_OPTION 256

static const struct record_option {
	char letter;
	const char *name;
	const char *argument; /* or NULL */
	const char *variable; /* NULL for --pid and --scale */
	const char *value;    /* that it gets, if there is no argument */
	const char *help;
} record_options[] = {
	{'p', "pid", "PID", NULL, NULL, "watch a running process, without loading or stopping it"},
	{'o', "output", "FILE", "QPROF_OUTPUT", NULL,
	 "default profile.json; %p pid, %h host, %r rank"},
	{0, "dedicate", "N", "QPROF_DEDICATE", NULL, "reserve N cores for sampling at a high rate"},
	{0, "rate", "HZ", "QPROF_RATE", NULL, "snapshots a second, whatever they cost"},
	{0, "paused", NULL, "QPROF_PAUSED", "1", "record nothing until qprof start"},
	{0, "delay", "TIME", "QPROF_DELAY", NULL, "start recording after TIME, such as 500ms"},
	{0, "duration", "TIME", "QPROF_DURATION", NULL,
	 "stop recording after TIME; the program goes on"},
	{0, "events", NULL, "QPROF_EVENTS", "1", "attribute page faults and allocations"},
	{0, "alloc-divisor", "N", "QPROF_ALLOC_DIVISOR", NULL,
	 "with --events, look at one allocation in N"},
	{0, "no-stacks", NULL, "QPROF_STACKS", "0", "do not sample native stacks"},
	{'q', "quiet", NULL, "QPROF_QUIET", "1", "print only errors"},
	{0, "scale", "N,N,...", NULL, NULL, "run once on each number of CPUs; {} becomes N"},
};

void record_print_options(FILE *out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(record_options); i++) {
		const struct record_option *option = &record_options[i];
		char *form =
			xasprintf("%c%c%c --%s %s", option->letter ? '-' : ' ',
				  option->letter ? option->letter : ' ', option->letter ? ',' : ' ',
				  option->name, option->argument ? option->argument : "");

		fprintf(out, "  %-23s %s\n", form, option->help);
		if (option->variable)
			fprintf(out, "  %-23s   %s=%s\n", "", option->variable,
				option->argument ? option->argument : option->value);
		free(form);
	}
}

static int option_code(size_t index)
{
	return record_options[index].letter ? record_options[index].letter
					    : FIRST_LONG_OPTION + (int)index;
}

/* The arguments of the options that set no variable, or NULL. */
struct direct_options {
	const char *pid;
	const char *scale;
};

static struct direct_options apply_options(int argc, char **argv)
{
	struct option longs[ARRAY_LENGTH(record_options) + 2] = {{"help", no_argument, NULL, 'h'}};
	struct direct_options direct = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(record_options); i++)
		longs[i + 1] =
			(struct option){record_options[i].name, record_options[i].argument != NULL,
					NULL, option_code(i)};
	argv[0] = "qprof record";
	for (int code; (code = getopt_long(argc, argv, "+ho:p:q", longs, NULL)) != -1;) {
		size_t i = 0;

		if (code == 'h') {
			print_usage(stdout);
			exit(EXIT_SUCCESS);
		}
		while (i < ARRAY_LENGTH(record_options) && option_code(i) != code)
			i++;
		if (i == ARRAY_LENGTH(record_options))
			errx(EXIT_USAGE, "qprof --help lists the options");
		if (record_options[i].argument && !*optarg)
			errx(EXIT_USAGE, "--%s needs a value", record_options[i].name);
		if (record_options[i].variable)
			setenv(record_options[i].variable,
			       record_options[i].argument ? optarg : record_options[i].value, 1);
		else
			*(code == 'p' ? &direct.pid : &direct.scale) = optarg;
	}
	return direct;
}

static int attach(struct direct_options direct, const char *program)
{
	struct settings settings;
	struct target target;
	int pid;

	if (!parse_count(direct.pid, 1, INT_MAX, &pid))
		errx(EXIT_USAGE, "--pid needs the number of a process, not '%s'", direct.pid);
	if (program)
		errx(EXIT_USAGE, "give either --pid or a program to start, not also '%s'", program);
	if (!settings_read(&settings))
		return EXIT_USAGE;
	if (direct.scale || settings.dedicate)
		errx(EXIT_USAGE, "%s changes a program's CPUs, so it does not go with --pid",
		     direct.scale ? "--scale" : "--dedicate");
	inherited_fill_streams();
	return target_open(&target, pid) ? sampler_attach(&target) : EXIT_QPROF_FAILED;
}

int record_main(int argc, char **argv)
{
	struct direct_options direct = apply_options(argc, argv);
	const char *scale = direct.scale;
	struct settings settings;

	if (direct.pid)
		return attach(direct, argv[optind]);
	if (optind == argc)
		errx(EXIT_USAGE,
		     "which program? Usage: qprof record [OPTION]... [--] PROGRAM [ARGUMENT]...");
	if (!settings_read(&settings))
		return EXIT_USAGE;
	inherited_fill_streams();
	if (scale)
		exit_like(scale_run(scale, argv + optind));
	exit_like(launch_program(&(struct launch_order){argv + optind, argv[optind], 0, false},
				 NULL));
}
