/* How libqprof-alloc finds a library that came after start-up. */
#ifndef QPROF_ALLOC_NEXT_H
#define QPROF_ALLOC_NEXT_H

#include "lib/runtime/base.h"

/* A definition of `name` in any loaded module but the caller's, or NULL. It takes no lock. */
EXPORT void *qprof_find_definition(const char *name);

#endif
