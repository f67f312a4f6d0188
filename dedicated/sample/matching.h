/* Timers capture stacks at their own moments. This finds the capture that stands for each sample.
 */
#ifndef QPROF_SAMPLE_MATCHING_H
#define QPROF_SAMPLE_MATCHING_H

#include "dedicated/sample/recording.h"

/* Names what a thread has been doing since a transition. */
uint64_t phase_of(struct image *image, const struct transition *transition);

/* Notes a stack under which a thread was seen working, for samples that lack one. */
void matching_remember(struct recording *recording, const struct task *task, uint64_t phase,
		       struct seen_stack seen);

/* Gives the window's working samples their native stacks, once their states are known. */
void matching_complete_window(struct recording *recording);

#endif
