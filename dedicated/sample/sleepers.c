#include "dedicated/sample/sleepers.h"

#include "dedicated/sample/native.h"
#include "dedicated/sample/sleeps.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/sample/transitions.h"

#define MAX_PLACES (1U << 14)
/* A sleep on a fast disk lasts little longer than the questions about it. */
#define MAX_SLEEP_READS 3

/* Stacks that agree in these are nearly always the same. */
struct place {
	code_t site;
	uint64_t path;
	uint64_t stack_bytes;
};

static const int32_t *tail_last_at(const struct recording *recording, struct place place)
{
	int32_t id = intern_find(&recording->place_tails, &place, sizeof(place));

	return id < 0 ? NULL : intern_value(&recording->place_tails, id);
}

static int32_t keep_tail(struct recording *recording, struct place place, int32_t tail)
{
	if (recording->place_tails.count >= MAX_PLACES)
		intern_clear(&recording->place_tails);
	return *(int32_t *)intern_entry(&recording->place_tails, &place, sizeof(place)) = tail;
}

static bool is_in_same_transition(const struct sighting *sighting)
{
	const struct slot *slot = task_slot(sighting->task);

	return !slot || transition_latest(slot) == sighting->serial;
}

int32_t sleepers_tail_of_wait(struct recording *recording, const struct sighting *sighting,
			      bool wanted)
{
	if (sighting->transition.flags & TRANSITION_CLOSING)
		return -1;

	struct place place = {sighting->activity.site, sighting->path,
			      sighting->transition.stack_bytes};
	const int32_t *known = tail_last_at(recording, place);
	struct caller registers = task_slot(sighting->task)->waiter;
	int32_t tail;

	if ((!known || wanted) && !sighting->is_outdated &&
	    registers.pc == sighting->transition.site && is_in_same_transition(sighting) &&
	    native_read_tail(recording, sighting, &registers, true, is_in_same_transition, &tail))
		return keep_tail(recording, place, tail);
	return known ? *known : facts_node(&recording->facts, -1, NODE_LOOSE, place.site);
}

static bool has_not_run(const struct sighting *sighting)
{
	const struct slot *slot = task_slot(sighting->task);
	bool is_in_place =
		is_in_same_transition(sighting) && (!slot || LOAD(slot->path) == sighting->path);
	struct task_schedstat now = sighting->schedstat;

	procfs_read_schedstat(sighting->task->schedstat_fd, &now);
	return is_in_place && now.slices == sighting->schedstat.slices;
}

/* Whether the stack is known. A thread that wakes writes over it, so another's may have to do. */
static bool find_tail_of_sleep(struct recording *recording, const struct sighting *sighting,
			       const struct task_syscall *call, int32_t *tail)
{
	const struct slot *slot = task_slot(sighting->task);
	struct place place = {image_code(sighting->task->image, call->pc), sighting->path,
			      slot ? LOAD(slot->stack_top) - call->sp : call->sp};

	if (native_read_tail(recording, sighting, &(struct caller){call->pc, call->sp, 0}, false,
			     has_not_run, tail)) {
		keep_tail(recording, place, *tail);
		return true;
	}

	const int32_t *known = tail_last_at(recording, place);

	*tail = known ? *known : facts_node(&recording->facts, -1, NODE_LOOSE, place.site);
	return known;
}

/* The same, with more tries for as long as the thread comes back to sleep at the same place. */
static bool pursue_tail_of_sleep(struct recording *recording, struct sighting sighting,
				 const struct task_syscall *call, int32_t *tail)
{
	struct task_syscall again;

	for (int reads = 1; !find_tail_of_sleep(recording, &sighting, call, tail); reads++) {
		procfs_read_schedstat(sighting.task->schedstat_fd, &sighting.schedstat);
		if (reads == MAX_SLEEP_READS || !task_read_syscall(sighting.task, &again) ||
		    again.pc != call->pc || again.sp != call->sp)
			return false;
	}
	return true;
}

/* Gives the sleep's stack to the thread's like ones in the window that were over too soon. */
static void complete_earlier_sleeps(struct recording *recording, const struct task *task,
				    code_t site)
{
	const struct activity *sleep = &task->last_sleep;
	struct sample *samples = recording->window.samples.items;

	for (int32_t i = task->last_sample; i >= 0; i = samples[i].previous) {
		struct activity *earlier = &samples[i].activity;
		const struct node *tail = earlier->where.tail < 0
						  ? NULL
						  : node_at(&recording->facts, earlier->where.tail);

		if (earlier->where.path != sleep->where.path)
			continue;
		if (!tail &&
		    (earlier->reason == sleep->reason || earlier->reason == REASON_UNKNOWN)) {
			earlier->reason = sleep->reason;
			earlier->target = sleep->target;
			earlier->where.tail = sleep->where.tail;
		} else if (tail && earlier->reason == sleep->reason && tail->kind == NODE_LOOSE &&
			   tail->code == site) {
			earlier->where.tail = sleep->where.tail;
		}
	}
}

void sleepers_look_into(struct recording *recording, const struct sighting *sighting)
{
	struct task *task = sighting->task;
	struct activity *sleep = &task->last_sleep;
	struct task_syscall call;
	char state = sighting->stat.state;
	bool is_same_path = sleep->reason && sleep->where.path == sighting->activity.where.path;
	bool is_in_call = task_read_syscall(task, &call);
	bool is_found = false;

	sleep->where.path = sighting->activity.where.path;
	if (is_in_call) {
		is_found = pursue_tail_of_sleep(recording, *sighting, &call, &sleep->where.tail);
		sleep->reason = sleep_reason(&recording->facts, task_process_id(task), &call,
					     &sleep->target);
	} else if (!is_same_path) {
		/* It has just woken. Had it slept here before, that would be the best guess. */
		*sleep = sighting->activity;
		sleep->reason = state == 'D' ? REASON_IO : REASON_UNKNOWN;
	}
	if (state == 'T' || state == 't')
		sleep->reason = REASON_STOPPED;
	else if (is_found && task->has_vague_sleeps)
		complete_earlier_sleeps(recording, task, image_code(task->image, call.pc));
	if (is_in_call || !is_same_path)
		task->has_vague_sleeps = !is_found;
}
