/* Reads a native stack for what its thread is doing. */
#ifndef QPROF_SOURCES_OUTSIDE_READING_H
#define QPROF_SOURCES_OUTSIDE_READING_H

#include "dedicated/sources/outside/outside.h"

void reading_of_sleep(struct source *source, struct source_thread thread, int32_t tail,
		      const struct task_syscall *call, struct stack_reading *reading);

void reading_of_sample(struct outside *outside, struct source_thread thread, int32_t tail,
		       const struct probe_sample *sample, struct stack_reading *reading);

#endif
