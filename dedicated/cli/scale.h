/* qprof record --scale: one run for each number of CPUs. */
#ifndef QPROF_CLI_SCALE_H
#define QPROF_CLI_SCALE_H

/* Returns the wait status of the last run, which is the first that failed, if any. */
int scale_run(const char *counts, char **command);

#endif
