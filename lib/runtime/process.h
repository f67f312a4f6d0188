/* Start-up, fork and exit. */
#ifndef QPROF_RUNTIME_PROCESS_H
#define QPROF_RUNTIME_PROCESS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/*
 * Begins profiling, once. The constructor calls it, and so do wrappers that another library's
 * constructor may reach first. Lock wrappers do not: an allocator calls them as it starts.
 */
void process_start(void);

/* Fills in the header of a new region. */
void process_describe(void);

/* Called in the parent after each fork. */
void process_note_fork(void);

/* Keeps profiling on both sides of a fork. */
void fork_install_handlers(void);
void fork_prepare(void);
void fork_finish_parent(void);
void fork_finish_child(void);

#pragma GCC visibility pop
#endif
