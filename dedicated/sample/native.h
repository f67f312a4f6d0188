/* Native stacks: those that timers capture from running threads, and those of waiting ones. */
#ifndef QPROF_SAMPLE_NATIVE_H
#define QPROF_SAMPLE_NATIVE_H

#include "dedicated/sample/recording.h"

/* Unwinds the task's latest capture, if there is one, into the window. */
void native_collect_capture(struct recording *recording, struct task *task);

/*
 * The tail of a thread that stands at `registers`; only its pc if the stack is unreadable. Fails
 * unless `stood_still` says, once the stack is copied, that the thread cannot have changed it.
 */
bool native_read_tail(struct recording *recording, const struct sighting *sighting,
		      const struct caller *registers, bool pc_is_return,
		      bool (*stood_still)(const struct sighting *), int32_t *tail);

#endif
