/* Reads the names that runtimes give to their generated code. */
#ifndef QPROF_SYMBOLS_GENERATED_NAME_H
#define QPROF_SYMBOLS_GENERATED_NAME_H

#include "dedicated/symbols/binary.h"

/* The caller frees the strings. */
struct generated_name {
	char *identity; /* equal for all compilations of one function, and only for those */
	char *name;
	char *file; /* or NULL */
	int line;
	enum function_role role;
};

/* `text` is from a perf map. One in a form that is not known is the name as it stands. */
struct generated_name generated_name_read(const char *text);

#endif
