/* Runs one program under a sampler of its own. */
#ifndef QPROF_CLI_LAUNCH_H
#define QPROF_CLI_LAUNCH_H

/* Returns the program's wait status. `scale` is the count of a --scale run, or 0. */
int launch_program(char **command, int scale);

/* Ends this process as one with that wait status did. */
_Noreturn void exit_like(int wait_status);

#endif
