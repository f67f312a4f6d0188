/* The pthread key by whose destructor the library learns that a thread ends. */
#ifndef QPROF_RUNTIME_EXIT_KEY_H
#define QPROF_RUNTIME_EXIT_KEY_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Before glibc 2.34 the first dlsym() takes a key. This keeps it from being among the first. */
void exit_key_displace_libdl(void);

void exit_key_create(void (*destructor)(void *));

/* False once the program has needed the key for itself. */
bool exit_key_is_held(void);

/* Has the destructor run for the calling thread. Returns whether it will. */
bool exit_key_arm(void);

#pragma GCC visibility pop
#endif
