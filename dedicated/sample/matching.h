/* Timers capture stacks at their own moments. This finds the capture that stands for each sample.
 */
#ifndef QPROF_SAMPLE_MATCHING_H
#define QPROF_SAMPLE_MATCHING_H

#include "dedicated/sample/sharing.h"
#include "dedicated/sample/tick_bias.h"

struct capture_batch;
struct recording;
struct task;

struct window_stack {
	struct stack_sample sample;
	int32_t previous; /* the task's last in the window, or -1 */
	double weight;
};

struct matching {
	VECTOR(struct window_stack) stacks; /* of the open window */
	struct intern recent;               /* struct stack_key -> struct seen_stack */
	stack_sample_list collected;
	struct touch_log touches;
};

struct task_stacks {
	int32_t last;             /* in the window, or -1 */
	bool has_fresh;           /* likewise, whether or not it showed work */
	uint64_t captured_run_ns; /* its run time at the end of the last window that had one */
	uint64_t kept_registers;  /* of its latest, in any window */
	int32_t pausing_class;    /* of the busy-wait in which its last sample paused, or 0 */
	struct standstill standstill;
	struct tick_bias bias;
	struct stack_sample heavy; /* the latest with a great weight */
	double owed_weight;
};

#define NO_TASK_STACKS ((struct task_stacks){.last = -1})

void matching_init(struct matching *matching);

/* Takes the task's latest stack samples from its source. */
void matching_collect(struct recording *recording, struct task *task);

/* Likewise, those that a snapshot has kept. */
void matching_collect_kept(struct recording *recording, struct capture_batch *batch);

/* Notes a stack under which a thread was seen working, for samples that lack one. */
void matching_remember(struct recording *recording, const struct task *task, uint64_t phase,
		       struct seen_stack seen);

/* Gives the window's working samples their native stacks, once their states are known. */
void matching_complete_window(struct recording *recording);

#endif
