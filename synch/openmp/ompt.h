/* LLVM's runtime reports regions, barriers and tasks through OMPT, but not their bodies. */
#ifndef QPROF_SYNCH_OPENMP_OMPT_H
#define QPROF_SYNCH_OPENMP_OMPT_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* What a wrapper has seen of the call that the runtime is about to report. */
struct ompt_next {
	uint64_t region_body;
	struct caller region_caller;
	uint64_t task_body;
	uint64_t wait_site;
};

extern __thread struct ompt_next ompt_next;

static inline void ompt_expect_region(uint64_t body, const struct caller *caller)
{
	ompt_next.region_body = body;
	ompt_next.region_caller = *caller;
}

#pragma GCC visibility pop
#endif
