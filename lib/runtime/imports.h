/*
 * Wrappers for a library that may be absent and has no symbol versions, as MPI has none. Exported,
 * they would satisfy a program's test for the library. So the program's references are pointed at
 * them instead, once the loader has found the real functions.
 */
#ifndef QPROF_RUNTIME_IMPORTS_H
#define QPROF_RUNTIME_IMPORTS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* These two are defined with the wrappers. The second gives NULL if it has no room for `real`. */
bool imports_has_wrapper(const char *name);
void *imports_wrapper(const char *name, void *real);

/* Follows modules_update(newcomer), which returned `load_number`. */
void imports_divert(uint32_t load_number, uint64_t newcomer);

#pragma GCC visibility pop
#endif
