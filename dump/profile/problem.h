/* Why something could not be done, in one line for the user. */
#ifndef QPROF_DUMP_PROBLEM_H
#define QPROF_DUMP_PROBLEM_H

#include <stdbool.h>

/* All zeros is no problem. */
struct problem {
	bool found;
	char text[512];
};

/* Keeps the first problem only, made safe for a terminal. Always returns false. */
bool problem_set(struct problem *problem, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
