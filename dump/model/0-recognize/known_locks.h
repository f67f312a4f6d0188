/* The locks that no wrapper takes for one, and that are known by the functions on a stack. */
#ifndef QPROF_MODEL_KNOWN_LOCKS_H
#define QPROF_MODEL_KNOWN_LOCKS_H

#include "lib/contract/profile.h"

#include <stddef.h>

enum lock_style {
	STYLE_INNER, /* a function of the C library takes it, and releases it before it returns */
	STYLE_INNER_BRIEF, /* the same, and without it the function would take next to no time */
	STYLE_FILE,
	STYLE_OUTER,       /* its waits are wrapped, but look like polls or waits for a signal */
	STYLE_INTERPRETER, /* the same, and a thread holds it only while it runs */
};

struct known_lock {
	enum lock_style style;
	enum object_kind kind;
	const char *name;      /* NULL if it is named after the function or the file */
	const char *functions; /* as for is_among() */
	const char *guards;    /* ends the sentence "It guards ..." */
	const char *hint;
};

/* The last is for a function of the C library that no other lists. */
extern const struct known_lock known_locks[];
extern const size_t known_lock_count;

#endif
