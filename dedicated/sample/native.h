/* Native stacks: those that timers capture from running threads, and those of waiting ones. */
#ifndef QPROF_SAMPLE_NATIVE_H
#define QPROF_SAMPLE_NATIVE_H

#include "dedicated/sample/recording.h"

/* Names what a thread has been doing since a transition. */
uint64_t phase_of(struct image *image, const struct transition *transition);

/* Unwinds the task's latest capture, if there is one, into the window. */
void native_collect_capture(struct recording *recording, struct task *task);

/* The tail of a thread that stands still at `registers`; only its pc if the stack is unreadable. */
int32_t native_read_tail(struct recording *recording, const struct sighting *sighting,
			 const struct caller *registers, bool pc_is_return);

/* Notes a stack under which a thread was seen working, for samples that lack one. */
void native_remember(struct recording *recording, uint64_t phase, struct whereabouts where);

/* Completes a working sample from the capture, in the same phase, that is nearest in time. */
void native_complete(const struct recording *recording, struct sample *sample, uint64_t time_ns);

#endif
