/* Tells the user's code from the runtimes under it. */
#ifndef QPROF_SYMBOLS_ROLE_H
#define QPROF_SYMBOLS_ROLE_H

#include "dedicated/symbols/binary.h"

enum function_role module_role(const char *path);

/* For a function compiled into the user's module. `file` may be NULL. */
enum function_role function_role(const char *name, const char *file, bool is_rust);

#endif
