/* Native stacks: those that timers capture from running threads, and those of waiting ones. */
#ifndef QPROF_SAMPLE_NATIVE_H
#define QPROF_SAMPLE_NATIVE_H

#include "dedicated/sample/recording.h"

/* Unwinds the task's latest capture, if there is one, into the window. */
void native_collect_capture(struct recording *recording, struct task *task);

/*
 * The tail of a thread that stands at `registers`. Fails if the stack is unreadable, or unless
 * `stood_still` says, once it is copied, that the thread cannot have changed it.
 */
bool native_read_tail(struct recording *recording, const struct sighting *sighting,
		      const struct caller *registers, bool pc_is_return,
		      bool (*stood_still)(const struct sighting *), int32_t *tail);

/* The tail of a wait that is over, if its thread left a copy. */
bool native_ended_wait(const struct sighting *sighting, int32_t *tail);

/* The tail of a stack of which only the innermost frame is known. */
int32_t native_lone_frame(struct recording *recording, code_t code);

/* Warns if errno says that the sampler may not look into the task. */
void native_note_refusal(struct recording *recording, const struct task *task);

#endif
