#include "dedicated/sample/tasks.h"

#include "dedicated/sample/awaited.h"
#include "dedicated/sample/proc_access.h"
#include "lib/contract/session.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_AFFINITY_CHANGES (1U << 16)
/* stat, schedstat and syscall */
#define TASK_FILES 3

static void read_affinity(struct recording *recording, struct task *task, uint64_t time_ns)
{
	struct facts *facts = &recording->facts;
	cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
	int32_t cpus[MAX_CPUS];
	size_t count = 0;

	if (task->stat_fd < 0 || sched_getaffinity(task->tid, sizeof(mask), mask) != 0)
		return;
	for (int cpu = 0, left = CPU_COUNT_S(sizeof(mask), mask); left > 0; cpu++) {
		if (CPU_ISSET_S(cpu, sizeof(mask), mask)) {
			cpus[count++] = cpu;
			left--;
		}
	}

	int32_t cpu_set = intern_add(&facts->cpu_sets, cpus, count * sizeof(cpus[0]), NULL);

	if (cpu_set != task->cpu_set && facts->affinities.count >= MAX_AFFINITY_CHANGES)
		facts->losses[LOST_AFFINITIES]++;
	else if (cpu_set != task->cpu_set)
		VECTOR_PUSH(&facts->affinities, {time_ns, task->thread, cpu_set});
	task->cpu_set = cpu_set;
}

static void open_files(struct recording *recording, struct task *task)
{
	if (!proc_shows_own_pids())
		return;
	task->has_booked_files = descriptors_book(TASK_FILES);
	if (!task->has_booked_files) {
		recording->facts.losses[LOST_STATES]++;
		return;
	}
	task->stat_fd = procfs_open_task(task->image->pid, task->tid, "stat");
	if (proc_has_schedstat())
		task->schedstat_fd = procfs_open_task(task->image->pid, task->tid, "schedstat");
	else
		recording->facts.warnings[WARN_NO_SCHEDSTAT] = true;
}

/* Without schedstat there is only the run time, in ticks. */
static bool read_run_time(const struct task *task, struct task_schedstat *now)
{
	struct task_stat stat;

	if (proc_has_schedstat())
		return procfs_read_schedstat(task->schedstat_fd, now);
	if (!procfs_read_stat(task->stat_fd, &stat))
		return false;
	now->run_ns = (stat.user_ticks + stat.system_ticks) * procfs_tick_ns();
	return true;
}

static void note_history(struct task *task)
{
	struct thread_totals totals = {0};

	procfs_read_switches(task->image->pid, task->tid, &totals);
	task->history = (struct thread_history){task->stat.user_ticks, task->stat.system_ticks,
						totals.voluntary_switches, totals.forced_switches};
}

static struct task *begin_task(struct recording *recording, struct image *image,
			       const struct thread_start *start)
{
	int32_t row = row_claim(&recording->rows, image, start);

	if (row < 0)
		return NULL;

	/* A short child may have come and gone before the first snapshot, and have the first row.
	 */
	bool is_first = recording->launched_ns && image->start_ns == recording->facts.start_ns &&
			recording->facts.threads.items[row].is_main;
	struct task *task = xcalloc(1, sizeof(*task));

	*task = (struct task){
		.references = 1,
		.image = image,
		.tid = start->tid,
		.slot = -1,
		.thread = row,
		.start_ns = start->start_ns,
		.stat_fd = -1,
		.schedstat_fd = -1,
		.syscall_fd = -1,
		.earlier = recording->facts.threads.items[row].totals,
		.cpu_set = -1,
		.last_cpu = -1,
		.last_sample = -1,
		.sleeper = NO_SLEEPER,
		.stacks = NO_TASK_STACKS,
	};
	/* It has been loading the program since the launch. */
	if (is_first)
		task->start_ns = task_facts(recording, task)->start_ns = recording->facts.start_ns;
	memcpy(task->inherited_comm, start->inherited_comm, COMM_BYTES);
	open_files(recording, task);
	procfs_read_stat(task->stat_fd, &task->stat);
	/* Only a thread created while recording was followed from its first instruction. */
	if (((!start->was_created && !is_first) || recording->is_paused ||
	     start->start_ns < recording->resumed_ns) &&
	    read_run_time(task, &task->counted))
		task->baseline_ns = task->counted.run_ns;
	task->paused_at_ns = recording->is_paused ? task->counted.run_ns : 0;
	if (recording->facts.is_attached)
		note_history(task);
	read_affinity(recording, task, task->start_ns);
	return task;
}

void task_release(struct task *task)
{
	if (--task->references)
		return;
	close(task->stat_fd);
	close(task->schedstat_fd);
	close(task->syscall_fd);
	if (task->has_booked_files)
		descriptors_return(TASK_FILES);
	tick_bias_free(&task->stacks.bias);
	free(task->peer_wait.watchlist.ends.items);
	free(task);
}

static void account_for(struct task *task, struct task_schedstat now)
{
	if (now.run_ns < task->counted.run_ns || now.queued_ns < task->counted.queued_ns)
		return;
	task->account.is_measured = true;
	task->account.is_in_ticks = !proc_has_schedstat();
	task->account.run_ns += (double)(now.run_ns - task->counted.run_ns);
	task->account.fresh_queued_ns += (double)(now.queued_ns - task->counted.queued_ns);
	task->counted = now;
}

/* The kernel's run time is exact; its split into user and system time is sampled at its ticks. */
static void split_run_time(struct task *task, uint64_t user, uint64_t system)
{
	uint64_t until_ns = task->paused_at_ns ? task->paused_at_ns : task->counted.run_ns;
	uint64_t run_ns = until_ns > task->baseline_ns ? until_ns - task->baseline_ns : 0;
	double system_share = system ? (double)system / ((double)user + (double)system) : 0;

	task->totals.system_ns = (uint64_t)((double)(run_ns & INT64_MAX) * system_share);
	task->totals.user_ns = run_ns - task->totals.system_ns;
}

/*
 * Nothing tells a thread's last counts from outside. Between readings, its turns on a CPU are taken
 * to end as the earlier ones did.
 */
static void follow_switches(struct task *task, bool are_read)
{
	struct thread_totals *totals = &task->totals;
	uint64_t known = totals->voluntary_switches + totals->forced_switches;
	uint64_t since = task->counted.slices - MIN(task->switches_slices, task->counted.slices);

	task->switches_slices = task->counted.slices;
	if (are_read || !known)
		return;

	uint64_t voluntary =
		(uint64_t)((double)since * (double)totals->voluntary_switches / (double)known);

	totals->voluntary_switches += voluntary;
	totals->forced_switches += since - voluntary;
}

void task_read_totals(struct recording *recording, struct task *task, bool thoroughly)
{
	struct thread_facts *row = task_facts(recording, task);
	struct thread_report report = {0};
	struct task_schedstat schedstat = task->counted;
	uint64_t counted_ns = task->counted.run_ns;

	if (read_run_time(task, &schedstat))
		account_for(task, schedstat);
	else if (task->seen.slices)
		account_for(task, task->seen);
	if (!SOURCE_ASK(task->image->source, report_thread, task_thread(task), &report) &&
	    task->slot >= 0)
		return;
	if (task->counted.run_ns != counted_ns)
		read_affinity(recording, task,
			      recording->window.start_ns > task->start_ns
				      ? recording->window.start_ns
				      : task->start_ns);
	if (thoroughly && task->stat_fd >= 0) {
		procfs_read_stat(task->stat_fd, &task->stat);
		if (procfs_read_switches(task->image->pid, task->tid, &task->totals)) {
			task->totals.voluntary_switches -= MIN(task->history.voluntary_switches,
							       task->totals.voluntary_switches);
			task->totals.forced_switches -=
				MIN(task->history.forced_switches, task->totals.forced_switches);
		}
		task->was_read_thoroughly = true;
	}
	if (source_is_inferred(task->image->source))
		follow_switches(task, thoroughly);
	task->totals.wait_ns = report.wait_ns;
	task->totals.unlock_ns = report.unlock_ns;
	split_run_time(
		task, task->stat.user_ticks - MIN(task->history.user_ticks, task->stat.user_ticks),
		task->stat.system_ticks - MIN(task->history.system_ticks, task->stat.system_ticks));
	row_set_totals(row, &task->earlier, &task->totals);
	row_set_name(row, report.name, task->stat.comm, task->inherited_comm);
	row->nice = task->stat.nice;
}

void task_follow_pause(struct recording *recording, struct task *task)
{
	struct task_schedstat now = task->counted;

	read_run_time(task, &now);
	if (task->paused_at_ns && now.run_ns > task->paused_at_ns)
		task->baseline_ns += now.run_ns - task->paused_at_ns;
	task->paused_at_ns = recording->is_paused ? now.run_ns : 0;
}

static void unlist(struct image *image, const struct task *task)
{
	if (task->slot >= 0) {
		image->slot_tasks.items[task->slot] = NULL;
		return;
	}
	for (size_t i = 0; i < image->stray_tasks.count; i++) {
		if (image->stray_tasks.items[i] == task)
			image->stray_tasks.items[i] =
				image->stray_tasks.items[--image->stray_tasks.count];
	}
}

void task_end(struct recording *recording, struct task *task, uint64_t end_ns)
{
	awaited_settle(recording, task);
	unlist(task->image, task);
	row_release(&recording->rows, task->thread, task->tid, end_ns);
	task->last_limit = task->image->limit;
	task->image = NULL;
	task_release(task);
}

static struct task *find_task(const struct image *image, pid_t tid)
{
	for (size_t i = 0; i < image->slot_tasks.count; i++) {
		if (image->slot_tasks.items[i] && image->slot_tasks.items[i]->tid == tid)
			return image->slot_tasks.items[i];
	}
	for (size_t i = 0; i < image->stray_tasks.count; i++) {
		if (image->stray_tasks.items[i]->tid == tid)
			return image->stray_tasks.items[i];
	}
	return NULL;
}

static void apply_exit(struct recording *recording, struct image *image,
		       const struct thread_end *exit)
{
	pid_t tid = exit->start.tid;
	struct task *task = find_task(image, tid);
	int32_t id = task ? task->thread : row_awaiting_exit(&recording->rows, image, tid);
	bool has_ended = !task && id >= 0;

	if (id < 0)
		id = row_claim(&recording->rows, image, &exit->start);

	struct tid_row *known = tid_row(&recording->rows, tid);

	if (known)
		known->exit_ns = exit->end_ns;
	/* A shared row may already be another thread's. */
	if (id < 0 || (has_ended && recording->facts.threads.items[id].count > 1))
		return;

	struct thread_facts *row = &recording->facts.threads.items[id];
	struct thread_totals own = exit->totals;

	row_set_name(row, exit->name, exit->comm, exit->start.inherited_comm);
	row->stuck_ns = 0;
	if (has_ended) {
		row->totals = own;
		return;
	}
	if (!task) {
		if (!recording->is_paused)
			row_set_totals(row, &row->totals, &own);
		row_release(&recording->rows, id, tid, exit->end_ns);
		return;
	}

	struct task_schedstat final = task->counted;
	uint64_t life_ns = exit->end_ns - exit->start.start_ns;

	final.run_ns = MAX(own.user_ns + own.system_ns, final.run_ns);
	final.queued_ns = MAX(task->seen.queued_ns, final.queued_ns);
	/* A thread that never slept was queueing for the rest of its life. */
	if (!own.voluntary_switches && life_ns > final.run_ns + final.queued_ns)
		final.queued_ns = life_ns - final.run_ns;
	account_for(task, final);
	task->account.is_final = true;
	task->totals = own;
	split_run_time(task, own.user_ns, own.system_ns);
	row_set_totals(row, &task->earlier, &task->totals);
	row->nice = task->stat.nice;
	task_end(recording, task, exit->end_ns);
}

void tasks_collect_exits(struct recording *recording, struct image *image)
{
	thread_end_list ends = {0};

	SOURCE_CALL(image->source, collect_ends, &ends);
	for (size_t i = 0; i < ends.count; i++)
		apply_exit(recording, image, &ends.items[i]);
	recording->exits_collected += ends.count;
	free(ends.items);
}

struct task *task_in_slot(struct recording *recording, struct image *image, uint32_t index)
{
	pid_t tid = image->listed.items[index];

	while (image->slot_tasks.count <= index)
		VECTOR_PUSH(&image->slot_tasks, NULL);

	struct task *task = image->slot_tasks.items[index];

	if (task && task->tid == tid)
		return task;
	if (task) {
		tasks_collect_exits(recording, image);
		if (image->slot_tasks.items[index])
			task_end(recording, task, now_ns());
	}
	if (!tid || (image->has_handed_over && tid == image->report.own_pid))
		return NULL;

	struct source_thread thread = {tid, (int32_t)index, image->pid};
	struct thread_start start;
	const struct tid_row *known = tid_row(&recording->rows, tid);

	/* Its end may have been told before it left its slot. */
	if (!SOURCE_ASK(image->source, identify, thread, &start) ||
	    (known && known->exit_ns >= start.start_ns))
		return NULL;
	task = image->stray_tasks.count ? find_task(image, tid) : NULL;
	if (task) {
		unlist(image, task);
		task_facts(recording, task)->root = start.root;
		if (start.creator_tid)
			task_facts(recording, task)->creator_tid = start.creator_tid;
		memcpy(task->inherited_comm, start.inherited_comm, COMM_BYTES);
	} else {
		task = begin_task(recording, image, &start);
	}
	if (task)
		task->slot = thread.slot;
	image->slot_tasks.items[index] = task;
	return task;
}

void tasks_find_strays(struct recording *recording, struct image *image)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", image->pid);

	DIR *directory = proc_shows_own_pids() ? opendir(path) : NULL;
	struct task_stat first = {0};

	if (directory && !image->source->is_inside) {
		int fd = procfs_open_task(image->pid, image->pid, "stat");

		procfs_read_stat(fd, &first);
		close(fd);
	}
	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		struct thread_start start = {.tid = (pid_t)strtol(entry->d_name, NULL, 10),
					     .root = -1,
					     .start_ns = now_ns()};
		int32_t row = thread_of_tid(&recording->rows, start.tid);

		/* A thread with a row of this process is either followed, or ending. */
		if (!start.tid ||
		    (row >= 0 && recording->facts.threads.items[row].process == image->process &&
		     (image->source->is_inside || find_task(image, start.tid))) ||
		    (row < 0 && find_task(image, start.tid)) ||
		    (start.tid == image->pid && first.state == 'Z'))
			continue;
		if (!image->source->is_inside && start.tid != image->pid)
			memcpy(start.inherited_comm, first.comm, COMM_BYTES);

		struct task *task = begin_task(recording, image, &start);

		if (task)
			VECTOR_PUSH(&image->stray_tasks, task);
	}
	if (directory)
		closedir(directory);
}

void tasks_follow_count(struct recording *recording, struct image *image)
{
	int missing = image->kernel_threads - (int)image->stray_tasks.count;

	/* The kernel goes on counting a first thread that has ended. */
	if (missing <= 0 || missing == image->unlisted_threads)
		return;
	tasks_find_strays(recording, image);
	image->unlisted_threads = image->kernel_threads - (int)image->stray_tasks.count;
}

bool task_read_syscall(struct task *task, struct task_syscall *call)
{
	if (task->syscall_fd < 0)
		task->syscall_fd = procfs_open_task(task->image->pid, task->tid, "syscall");
	return task->syscall_fd >= 0 && procfs_read_syscall(task->syscall_fd, call);
}

void tasks_for_each(struct recording *recording, struct image *image,
		    void (*visit)(struct recording *recording, struct task *task))
{
	for (size_t i = 0; i < image->slot_tasks.count; i++) {
		if (image->slot_tasks.items[i])
			visit(recording, image->slot_tasks.items[i]);
	}
	for (size_t i = image->stray_tasks.count; i-- > 0;)
		visit(recording, image->stray_tasks.items[i]);
}

/* What the thread has used so far is set aside, and the kernel's present figures are its start. */
static void start_counting_again(struct recording *recording, struct task *task)
{
	task->earlier = task_facts(recording, task)->totals;
	task->totals = (struct thread_totals){0};
	read_run_time(task, &task->counted);
	task->seen = task->counted;
	task->baseline_ns = task->counted.run_ns;
	task->paused_at_ns = recording->is_paused ? task->counted.run_ns : 0;
}

/* A registration that is read late has counted the same waits, under their own objects. */
static void forget_inferred_waits(struct recording *recording, const struct task *task,
				  uint64_t since_ns)
{
	struct sample *samples = recording->window.samples.items;

	for (int32_t i = task->last_sample; i >= 0 && samples[i].asked_ns > since_ns;
	     i = samples[i].previous) {
		struct activity *activity = &samples[i].activity;

		samples[i].clue.expects_stack = false;
		if (!samples[i].clue.is_inferred || activity->object_class < 0)
			continue;
		activity->reason = REASON_UNKNOWN;
		activity->object_class = -1;
		activity->site = 0;
		samples[i].awaited = AWAITED_UNKNOWN;
	}
}

static void hand_over(struct recording *recording, struct task *task, struct image *to)
{
	struct thread_facts *row = task_facts(recording, task);

	awaited_settle(recording, task);
	forget_inferred_waits(recording, task, to->start_ns);
	task_read_totals(recording, task, false);
	task->earlier.wait_ns += task->totals.wait_ns;
	task->earlier.unlock_ns += task->totals.unlock_ns;
	task->totals.wait_ns = task->totals.unlock_ns = 0;
	unlist(task->image, task);
	task->image = to;
	task->slot = -1;
	task->known_serial = task->asleep_since_ns = 0;
	task->pending = (struct pending_wait){0};
	task->timed = (struct timed_totals){0};
	task->inference = (struct task_inference){0};
	task->inherited_comm[0] = row->name[0] = '\0';
	row->is_main = task->tid == to->pid;
	row->root = -1;
	VECTOR_PUSH(&to->stray_tasks, task);
}

/* Begins the tasks that the source lists. Returns their number. */
static size_t follow_list(struct recording *recording, struct image *image)
{
	size_t threads = 0;

	image_list_threads(image);
	for (uint32_t index = 0; index < image->listed.count; index++)
		threads += task_in_slot(recording, image, index) != NULL;
	tasks_collect_exits(recording, image);
	return threads;
}

/* A source outside the program gives way only to one that has been loaded into it. */
static void hand_over_all(struct recording *recording, struct image *from, struct image *to)
{
	for (size_t i = 0; i < from->slot_tasks.count; i++) {
		if (from->slot_tasks.items[i])
			hand_over(recording, from->slot_tasks.items[i], to);
	}
	while (from->stray_tasks.count)
		hand_over(recording, from->stray_tasks.items[0], to);
}

void tasks_hand_over(struct recording *recording, struct image *from, struct image *to)
{
	size_t threads = follow_list(recording, from);

	if (!from->source->is_inside)
		hand_over_all(recording, from, to);

	struct task *first = find_task(from, from->report.own_pid);

	from->has_handed_over = true;
	if (!first)
		return;
	/* Whichever thread calls exec takes the first one's id, and brings its own figures. */
	if (threads > 1) {
		close(first->schedstat_fd);
		first->schedstat_fd = -1;
	}
	hand_over(recording, first, to);
	if (threads > 1 && first->stat_fd >= 0) {
		if (proc_has_schedstat())
			first->schedstat_fd = procfs_open_task(to->pid, first->tid, "schedstat");
		start_counting_again(recording, first);
	}
}

static void end_with_image(struct recording *recording, struct task *task)
{
	task_read_totals(recording, task, true);
	task_end(recording, task, recording->last_end_ns);
}

void tasks_end_all(struct recording *recording, struct image *image, uint64_t end_ns)
{
	follow_list(recording, image);
	if (end_ns > recording->last_end_ns)
		recording->last_end_ns = end_ns;
	tasks_for_each(recording, image, end_with_image);
}
