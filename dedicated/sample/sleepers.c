#include "dedicated/sample/sleepers.h"

#include "dedicated/sample/sleeps.h"
#include "dedicated/sample/tasks.h"

/* Enough to hold the frames of a sleep and of the loop around it. */
#define LOOP_FRAMES_BYTES 256
/* The most CPU time that it takes to wake, look at a flag and sleep again. */
#define LOOK_NS 50000

static struct progress progress_of(const struct task *task)
{
	struct progress now = {0};

	SOURCE_CALL(task->image->source, read_progress, task_thread(task), &now);
	return now;
}

bool sleepers_has_moved_on(const struct sighting *sighting)
{
	return progress_of(sighting->task).serial != sighting->seen.progress.serial;
}

static bool is_in_same_place(const struct sighting *sighting)
{
	struct progress now = progress_of(sighting->task);

	return now.serial == sighting->seen.progress.serial &&
	       now.place == sighting->seen.progress.place;
}

/* The tail of a stack of which only the innermost frame is known. */
static int32_t lone_frame(struct recording *recording, code_t code)
{
	recording->facts.stacks += recording->reads_stacks;
	return facts_node(&recording->facts, -1, NODE_LOOSE, code);
}

static int32_t tail_of_wait(struct recording *recording, const struct sighting *sighting)
{
	const struct task *task = sighting->task;
	int32_t tail;

	if (sighting->seen.ends_region)
		return -1;
	if (recording->reads_stacks && SOURCE_ASK(task->image->source, read_wait_stack,
						  task_thread(task), &sighting->seen, &tail))
		return tail;
	return lone_frame(recording, sighting->activity.site);
}

void sleepers_show_wait(struct recording *recording, struct sighting *sighting, bool is_new)
{
	struct sleeper *sleeper = &sighting->task->sleeper;

	if (is_new) {
		sleeper->awaited.object_class = -1;
		sleeper->wait_tail = tail_of_wait(recording, sighting);
	}
	sighting->activity.where.tail = sleeper->wait_tail;
}

/* `call` is NULL if it is not known. */
static void name_sleep(const struct sighting *sighting, const struct task_syscall *call)
{
	struct task *task = sighting->task;

	if (!call || !SOURCE_ASK(task->image->source, name_sleep, task_thread(task),
				 &sighting->seen, call, &task->sleeper.awaited))
		task->sleeper.awaited.object_class = -1;
}

static void show_object(struct sighting *sighting)
{
	struct awaited_object awaited = sighting->task->sleeper.awaited;

	if (awaited.object_class < 0)
		return;
	sighting->activity.reason = REASON_OBJECT;
	sighting->activity.object_class = awaited.object_class;
	sighting->activity.target = -1;
	sighting->address = awaited.address;
}

void sleepers_show_next_object(struct sighting *sighting, bool has_run)
{
	struct task_syscall call;

	if (has_run)
		name_sleep(sighting, task_read_syscall(sighting->task, &call) ? &call : NULL);
	show_object(sighting);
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
	struct sleeper *sleeper = &sighting->task->sleeper;
	struct seen_file *seen = &sleeper->files[(unsigned)fd % ARRAY_LENGTH(sleeper->files)];
	bool is_same = seen->fd == fd && seen->target == target && seen->is_used;

	seen->has_changed |= seen->fd == fd && seen->is_used && !is_same;
	*seen = (struct seen_file){fd, target, true, seen->has_changed};
	return (is_same && !seen->has_changed) || has_not_run(sighting);
}

static bool read_tail(const struct sighting *sighting, const struct task_syscall *call,
		      int32_t *tail)
{
	struct source *source = sighting->task->image->source;
	struct source_thread thread = task_thread(sighting->task);
	struct native_stack stack = {source->space, thread.memory_id, .pc = call->pc,
				     .sp = call->sp};

	SOURCE_CALL(source, describe_stack, thread, &sighting->seen, &stack.known);
	if (!native_read(&stack)) {
		source_note_refusal(source);
		return false;
	}
	if (!has_not_run(sighting))
		return false;
	*tail = native_unwind(&stack);
	sighting->task->sleeper.last_look = (struct last_look){
		native_hash(&stack, 0, stack.sp + LOOP_FRAMES_BYTES), sighting->schedstat};
	return true;
}

/* It has woken since, done next to nothing, and gone back to the same sleep. */
static bool sleeps_again(struct last_look before, struct last_look now)
{
	return now.frames_hash == before.frames_hash &&
	       now.schedstat.run_ns - before.schedstat.run_ns <
		       LOOK_NS * (now.schedstat.slices - before.schedstat.slices);
}

static void look_into_call(struct recording *recording, const struct sighting *sighting,
			   const struct task_syscall *call)
{
	struct task *task = sighting->task;
	struct sleeper *sleeper = &task->sleeper;
	struct activity *sleep = &sleeper->sleep;
	bool is_in_place = is_in_same_place(sighting);
	struct last_look before = sleeper->last_look;

	sleeper->knows_its_sleep =
		recording->reads_stacks && read_tail(sighting, call, &sleep->where.tail);
	/* The call may be another function's than the one that the thread was seen in. */
	if (!sleeper->knows_its_sleep && !is_in_place)
		return;
	if (!sleeper->knows_its_sleep)
		sleep->where.tail =
			lone_frame(recording, space_code(task->image->source->space, call->pc));
	name_sleep(sighting, call);
	SOURCE_CALL(task->image->source, read_sleep, task_thread(task), sleep->where.tail, call,
		    &sleeper->reading);
	sleep->reason =
		sleep_reason(&recording->facts, task_thread(task).memory_id, call, &sleep->target);
	if (sleep->reason == REASON_SLEEP && sleeper->knows_its_sleep)
		sleeper->poll_class = inspect_sleep(
			task->image->source->space, sleep->where.tail,
			sleep->where.held < 0 && sleeps_again(before, sleeper->last_look));
	peer_wait_note(&task->peer_wait, call);
	if (sleep->target >= 0 && !is_its_file(sighting, (int)call->arguments[0], sleep->target))
		sleep->target = -1;
}

/* From outside, a sleep of unknown reason may be any wait, so a fair guess misleads less. */
static void guess_sleep(struct recording *recording, struct task *task, const struct sleeper *last)
{
	struct sleeper *sleeper = &task->sleeper;
	struct task_syscall call;

	source_note_refusal(task->image->source);
	if (errno != EPERM && errno != EACCES) {
		/* It has woken, and was probably in a sleep like its last. */
		if (!last->sleep.reason)
			return;
		sleeper->sleep.reason = last->sleep.reason;
		sleeper->reading = last->reading;
		sleeper->reading.deadline_ns = 0;
		return;
	}
	sleeper->knows_its_sleep = true;
	if (!sleep_from_channel(task->image->pid, task->tid, &call))
		return;
	sleeper->sleep.reason =
		sleep_reason(&recording->facts, task->tid, &call, &sleeper->sleep.target);
	SOURCE_CALL(task->image->source, read_sleep, task_thread(task), -1, &call,
		    &sleeper->reading);
}

void sleepers_look_into(struct recording *recording, const struct sighting *sighting)
{
	struct task *task = sighting->task;
	struct activity *sleep = &task->sleeper.sleep;
	struct sighting now = *sighting;
	struct task_syscall call;
	char state = sighting->stat.state;

	struct sleeper last = task->sleeper;

	*sleep = sighting->activity;
	sleep->reason = REASON_UNKNOWN;
	task->sleeper.knows_its_sleep = task->peer_wait.is_known = false;
	task->sleeper.awaited.object_class = -1;
	task->sleeper.poll_class = 0;
	task->sleeper.reading = BLANK_READING;
	/* Read afresh, so that the sleep has to last no longer than the look. */
	procfs_read_schedstat(task->schedstat_fd, &now.schedstat);
	errno = 0;
	if (task_read_syscall(task, &call))
		look_into_call(recording, &now, &call);
	else if (sighting->clue.is_inferred && state == 'S')
		guess_sleep(recording, task, &last);
	else
		source_note_refusal(task->image->source);
	/* One that has woken from a sleep between tries for a lock was probably in another. */
	if (sleep->reason == REASON_UNKNOWN && last.sleep.reason == REASON_SLEEP)
		task->sleeper.awaited = last.awaited;
	if (!task->sleeper.knows_its_sleep &&
	    (sleep->reason == REASON_UNKNOWN || sleep->reason == REASON_SLEEP))
		task->sleeper.poll_class = last.poll_class;
	/* One that has woken may as well have waited for the lock on the address space. */
	if (state == 'D' && sleep->reason == REASON_UNKNOWN && (errno == EPERM || errno == EACCES))
		sleep->reason = REASON_IO;
	if (state == 'T' || state == 't')
		sleep->reason = REASON_STOPPED;
}

void sleepers_show_sleep(struct sighting *sighting)
{
	const struct activity *sleep = &sighting->task->sleeper.sleep;

	sighting->activity.reason = sleep->reason;
	sighting->activity.target = sleep->target;
	sighting->activity.where.tail = sleep->where.tail;
	sighting->poll_class = sighting->task->sleeper.poll_class;
	if (sighting->clue.is_inferred)
		inference_show_sleep(sighting, &sighting->task->sleeper.reading);
	else
		show_object(sighting);
}
