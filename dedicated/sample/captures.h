/*
 * Turns the stacks that timers have copied into samples. Dedicated samplers unwind them side by
 * side, without the recording's lock.
 */
#ifndef QPROF_SAMPLE_CAPTURES_H
#define QPROF_SAMPLE_CAPTURES_H

#include "dedicated/sample/source.h"

struct snapshot;
struct task;

struct kept_capture {
	struct stack_capture capture;
	struct task *task;
	const struct source *source;
	size_t first_byte, first_module, module_count;
	bool is_unwound;
	struct unwound_stack unwound;
};

/* The captures that one snapshot has taken over. All zeros is an empty one. */
struct capture_batch {
	VECTOR(struct kept_capture) captures;
	VECTOR(uint8_t) bytes;
	atlas modules;
};

/* Adds the sample of the task's capture, if it has one. Call it with the lock. */
void captures_collect(struct task *task, stack_sample_list *samples);

/* With the lock: makes private copies of the sighted threads' captures. */
void captures_keep(struct snapshot *snapshot);

/* Without it: unwinds those that need nothing new from their processes or files. */
void captures_unwind(struct capture_batch *batch, struct facts *facts);

/* With it again: the capture's sample. Fails if its thread has ended or executed a program since.
 */
bool captures_complete(struct capture_batch *batch, size_t index, struct stack_sample *sample);

void captures_free(struct capture_batch *batch);

#endif
