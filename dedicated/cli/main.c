#include "dedicated/cli/commands.h"
#include "dedicated/serve/sampler.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";

	if (strcmp(command, "record") == 0)
		return record_main(argc - 1, argv + 1);
	if (strcmp(command, "top") == 0)
		return top_main(argc - 1, argv + 1);
	if (strcmp(command, "stop") == 0 || strcmp(command, "start") == 0 ||
	    strcmp(command, "snapshot") == 0)
		return control_main(argc - 1, argv + 1);
	/* Not for users: libqprof runs this, with the program's pid, a pipe and its command line.
	 */
	if (strcmp(command, "sampler") == 0 && argc > 3)
		return sampler_main(&(struct sampler_order){0, (pid_t)strtol(argv[2], NULL, 10),
							    argv + 4, 0,
							    (int)strtol(argv[3], NULL, 10)});
	if (strcmp(command, "--version") == 0) {
		puts("qprof " QPROF_VERSION);
		return EXIT_SUCCESS;
	}
	if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0 ||
	    strcmp(command, "help") == 0) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (*command)
		errx(EXIT_USAGE,
		     "unknown command '%s'; to profile a program, use: qprof record PROGRAM",
		     command);
	print_usage(stderr);
	return EXIT_USAGE;
}
