/* The calling thread's native stack, for naming what it creates. */
#ifndef QPROF_RUNTIME_BACKTRACE_H
#define QPROF_RUNTIME_BACKTRACE_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/*
 * Up to `depth` return addresses from `caller` outwards, in frames below `below_sp`. A stack that
 * was recently seen for the same `purpose` comes back with the `id` that was stored in it; a new
 * one has id 0. The thread must be in_library until it is done with the result.
 */
struct cached_stack *backtrace_cached(struct thread *self, const struct caller *caller,
				      uint64_t purpose, unsigned depth, uint64_t below_sp);

/*
 * The catalog id of the thread's call stack at `caller`, or 0. Pushed as a FUNCTION_ORIGIN frame,
 * it makes another thread's stack continue this one.
 */
uint32_t origin_here(struct thread *self, const struct caller *caller);

/* The same, for a new thread that starts in `start`. */
uint32_t origin_of_thread(struct thread *self, const struct caller *caller, uint64_t start,
			  bool is_openmp);

#pragma GCC visibility pop
#endif
