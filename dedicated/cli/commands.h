/* The commands of qprof. Each gets its own name as argv[0], and returns an exit status. */
#ifndef QPROF_CLI_COMMANDS_H
#define QPROF_CLI_COMMANDS_H

#include <stdio.h>

#define EXIT_USAGE 2

int record_main(int argc, char **argv);
void record_print_options(FILE *out);

int top_main(int argc, char **argv);

/* stop, start and snapshot */
int control_main(int argc, char **argv);

void print_usage(FILE *out);

#endif
