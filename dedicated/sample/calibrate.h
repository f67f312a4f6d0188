/*
 * Decides which threads were on a CPU in each snapshot of a window.
 *
 * The kernel says only that a thread is runnable, and afterwards how long it queued. Runnable
 * threads on one CPU take turns by their chances of not having been in the queue, and each thread's
 * turns are scaled so that they add up to the run time that the kernel counted for it.
 */
#ifndef QPROF_SAMPLE_CALIBRATE_H
#define QPROF_SAMPLE_CALIBRATE_H

#include "dedicated/sample/recording.h"

/* Sets each sample's state, and settles its task's account. `cpus` bounds the unplaced threads. */
void calibrate_window(struct window *window, size_t cpus);

#endif
