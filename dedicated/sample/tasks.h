/* Follows threads from their start to their end, and keeps their rows in the facts. */
#ifndef QPROF_SAMPLE_TASKS_H
#define QPROF_SAMPLE_TASKS_H

#include "dedicated/sample/recording.h"

/* The task in a slot of `image->listed`, begun if new; or NULL. Ends the slot's last task if it has
 * gone. */
struct task *task_in_slot(struct recording *recording, struct image *image, uint32_t index);

/* Begins tasks for the threads that the kernel lists and no slot has. */
void tasks_find_strays(struct recording *recording, struct image *image);

/* Looks for those if the kernel has counted more threads than there are tasks. */
void tasks_follow_count(struct recording *recording, struct image *image);

/* Ends the tasks, seen or not, whose end the source has to tell. */
void tasks_collect_exits(struct recording *recording, struct image *image);

/* Moves the threads that outlive an exec, or the loading of libqprof, to the new image. */
void tasks_hand_over(struct recording *recording, struct image *from, struct image *to);

void tasks_end_all(struct recording *recording, struct image *image, uint64_t end_ns);
void task_end(struct recording *recording, struct task *task, uint64_t end_ns);
void task_release(struct task *task);

/* Updates the thread's row and its CPU account from the kernel and the source. */
void task_read_totals(struct recording *recording, struct task *task, bool thoroughly);

/* Fails unless the thread is asleep. */
bool task_read_syscall(struct task *task, struct task_syscall *call);

/* Calls `visit` for each task of the image. It may end the task. */
void tasks_for_each(struct recording *recording, struct image *image,
		    void (*visit)(struct recording *recording, struct task *task));

/* There are too many of those to ask the kernel everything about each. */
static inline bool task_is_in_crowd(const struct task *task)
{
	return task->image->slot_tasks.count > 128;
}

static inline struct thread_facts *task_facts(const struct recording *recording,
					      const struct task *task)
{
	return &recording->facts.threads.items[task->thread];
}

/* Call it when `is_paused` has changed, to leave paused time out of the thread's CPU time. */
void task_follow_pause(struct recording *recording, struct task *task);

static inline struct source_thread task_thread(const struct task *task)
{
	/* The process's own id does not reach its memory once its first thread ends. */
	return (struct source_thread){task->tid, task->slot,
				      task->stat_fd >= 0 ? task->tid : task->image->pid};
}

#endif
