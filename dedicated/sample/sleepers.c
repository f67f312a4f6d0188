#include "dedicated/sample/sleepers.h"

#include "dedicated/sample/native.h"
#include "dedicated/sample/sleeps.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/sample/transitions.h"

#include <errno.h>

static bool is_in_same_transition(const struct sighting *sighting)
{
	const struct slot *slot = task_slot(sighting->task);

	return !slot || transition_latest(slot) == sighting->serial;
}

int32_t sleepers_tail_of_wait(struct recording *recording, const struct sighting *sighting)
{
	if (sighting->transition.flags & TRANSITION_CLOSING)
		return -1;

	const struct slot *slot = task_slot(sighting->task);
	struct caller registers = slot->waiter;
	int32_t tail;

	if (is_caller_of(&registers, &sighting->transition, LOAD(slot->stack_top)) &&
	    is_in_same_transition(sighting) &&
	    native_read_tail(recording, sighting, &registers, true, is_in_same_transition, &tail))
		return tail;
	return native_ended_wait(sighting, &tail)
		       ? tail
		       : native_lone_frame(recording, sighting->activity.site);
}

static bool is_in_same_place(const struct sighting *sighting)
{
	const struct slot *slot = task_slot(sighting->task);

	return is_in_same_transition(sighting) && (!slot || LOAD(slot->path) == sighting->path);
}

static bool has_not_run(const struct sighting *sighting)
{
	bool is_in_place = is_in_same_place(sighting);
	struct task_schedstat now = sighting->schedstat;

	procfs_read_schedstat(sighting->task->schedstat_fd, &now);
	return is_in_place && now.slices == sighting->schedstat.slices;
}

/* A thread that has woken may have opened another file under the same number. */
static bool is_its_file(const struct sighting *sighting, int fd, int32_t target)
{
	struct task *task = sighting->task;
	struct seen_file *seen = &task->files[(unsigned)fd % ARRAY_LENGTH(task->files)];
	bool is_same = seen->fd == fd && seen->target == target && seen->is_used;

	seen->has_changed |= seen->fd == fd && seen->is_used && !is_same;
	*seen = (struct seen_file){fd, target, true, seen->has_changed};
	return (is_same && !seen->has_changed) || has_not_run(sighting);
}

static void look_into_call(struct recording *recording, const struct sighting *sighting,
			   const struct task_syscall *call)
{
	struct task *task = sighting->task;
	struct activity *sleep = &task->last_sleep;
	bool is_in_place = is_in_same_place(sighting);

	task->knows_its_sleep =
		native_read_tail(recording, sighting, &(struct caller){call->pc, call->sp, 0},
				 false, has_not_run, &sleep->where.tail);
	/* The call may be another function's than the one that the thread was seen in. */
	if (!task->knows_its_sleep && !is_in_place)
		return;
	if (!task->knows_its_sleep)
		sleep->where.tail = native_lone_frame(recording, image_code(task->image, call->pc));
	sleep->reason =
		sleep_reason(&recording->facts, task_process_id(task), call, &sleep->target);
	peer_wait_note(&task->peer_wait, call);
	if (sleep->target >= 0 && !is_its_file(sighting, (int)call->arguments[0], sleep->target))
		sleep->target = -1;
}

void sleepers_look_into(struct recording *recording, const struct sighting *sighting)
{
	struct task *task = sighting->task;
	struct activity *sleep = &task->last_sleep;
	struct sighting now = *sighting;
	struct task_syscall call;
	char state = sighting->stat.state;

	*sleep = sighting->activity;
	sleep->reason = state == 'D' ? REASON_IO : REASON_UNKNOWN;
	task->knows_its_sleep = task->peer_wait.is_known = false;
	/* Read afresh, so that the sleep has to last no longer than the look. */
	procfs_read_schedstat(task->schedstat_fd, &now.schedstat);
	errno = 0;
	if (task_read_syscall(task, &call))
		look_into_call(recording, &now, &call);
	else
		native_note_refusal(recording, task);
	if (state == 'T' || state == 't')
		sleep->reason = REASON_STOPPED;
}
