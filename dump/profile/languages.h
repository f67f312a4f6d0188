/* The runtimes of JavaScript, Java and Python, and the code that they generate. */
#ifndef QPROF_DUMP_LANGUAGES_H
#define QPROF_DUMP_LANGUAGES_H

#include "dump/profile/profile.h"

/* Stands for all generated code that no perf map names. */
#define UNNAMED_CODE "[generated code]"

enum language {
	LANGUAGE_NONE,
	LANGUAGE_JAVA,
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_PYTHON,
};

/* The language whose runtime is sure to be where this function is. */
enum language language_run_by(const struct profile *profile, const struct function *function);

bool function_is_generated(const struct profile *profile, const struct function *function);

/* Where generated code has names, it is the program, and its runtime becomes system code. */
void profile_demote_runtimes(struct profile *profile);

#endif
