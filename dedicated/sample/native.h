/* Native stacks: those that timers capture from running threads, and those of waiting ones. */
#ifndef QPROF_SAMPLE_NATIVE_H
#define QPROF_SAMPLE_NATIVE_H

#include "dedicated/sample/recording.h"

/* Unwinds the task's latest capture, if there is one, into the window. */
void native_collect_capture(struct recording *recording, struct task *task);

/* The tail of a thread that stands still at `registers`; only its pc if the stack is unreadable. */
int32_t native_read_tail(struct recording *recording, const struct sighting *sighting,
			 const struct caller *registers, bool pc_is_return);

#endif
