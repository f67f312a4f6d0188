/* Runs one program under a sampler of its own. */
#ifndef QPROF_CLI_LAUNCH_H
#define QPROF_CLI_LAUNCH_H

#include <stdbool.h>

struct launch_order {
	char **command;
	const char *typed; /* where the program's words begin on this process's command line */
	int scale;         /* the count of a --scale run, or 0 */
	bool is_followed;  /* by another run, which needs the descriptors and the directory */
};

/*
 * Returns the program's wait status, or that of EXIT_QPROF_FAILED in place of success if there is
 * no profile. `written`, unless NULL, gets the profile's path, which the caller frees.
 */
int launch_program(const struct launch_order *order, char **written);

/* Ends this process as one with that wait status did. */
_Noreturn void exit_like(int wait_status);

#endif
