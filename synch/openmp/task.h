/* Shows a task's body as work, wherever the runtime chooses to run it. */
#ifndef QPROF_SYNCH_OPENMP_TASK_H
#define QPROF_SYNCH_OPENMP_TASK_H

#include "lib/runtime/counters.h"
#include "lib/runtime/stack.h"
#include "synch/openmp/state.h"

#pragma GCC visibility push(hidden)

struct task {
	struct team_wait *interrupted; /* or NULL */
	uint32_t outer_depth;
};

void task_interrupt_wait(struct openmp_thread *thread, uint64_t body);
void task_resume_wait(struct openmp_thread *thread, struct team_wait *wait);

/*
 * A recursion of tasks would have a new path for nearly every task, and no captured stack would fit
 * a snapshot. So from the third on, tasks are left to the native stack.
 */
ALWAYS_INLINE bool task_is_deep(uint32_t depth)
{
	return depth >= 2 && local.top[0].function & local.top[-1].function & FUNCTION_TASK;
}

/* A task that interrupts no wait is like any call: it gets a frame, and the clock is not read. */
ALWAYS_INLINE struct task task_begin(struct openmp_thread *thread, uint64_t body, uint64_t sp)
{
	struct task task = {thread->wait, stack_depth(thread->self)};

	if (body)
		counters_add(thread->self, body, ROW_TAG(ROW_PIECES, PIECE_TASK), 1, 0);
	if (body && !task_is_deep(task.outer_depth))
		stack_push(thread->self, FUNCTION_TASK | body, sp);
	if (task.interrupted)
		task_interrupt_wait(thread, body);
	return task;
}

ALWAYS_INLINE void task_end(struct openmp_thread *thread, struct task task)
{
	if (!openmp_is_profiled(thread))
		return;
	stack_cut(thread->self, task.outer_depth);
	if (task.interrupted)
		task_resume_wait(thread, task.interrupted);
}

#pragma GCC visibility pop
#endif
