#include "dedicated/sample/window.h"

#include "dedicated/sample/blockers.h"
#include "dedicated/sample/calibrate.h"
#include "dedicated/sample/intervals.h"
#include "dedicated/sample/matching.h"
#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/reweigh.h"
#include "dedicated/sample/tasks.h"
#include "lib/contract/session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define WINDOW_NS (100 * NS_PER_MS)
/* With many threads snapshots are rare, and reading all their totals must be rarer. */
#define MIN_WINDOW_SNAPSHOTS 16
#define MAX_WINDOW_NS (2 * NS_PER_S)
#define THOROUGH_STRIDE 10
#define IN_STEP_NS NS_PER_S

void window_add(struct recording *recording, const struct snapshot *snapshot)
{
	struct window *window = &recording->window;
	uint64_t previous_ns = recording->sampled_until_ns;

	VECTOR_PUSH(&window->snapshots, {snapshot->time_ns,
					 snapshot->time_ns - previous_ns,
					 snapshot->stage,
					 window->samples.count,
					 snapshot->sightings.count,
					 {0}});
	recording->sampled_until_ns = snapshot->time_ns;
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		const struct sighting *sighting = &snapshot->sightings.items[i];
		struct task *task = sighting->task;
		bool has_cpu = sighting->stat.state && proc_shows_cpus() &&
			       (unsigned)sighting->stat.cpu < MAX_CPUS;
		bool is_waiting = sighting->activity.reason == REASON_OBJECT;

		VECTOR_PUSH(&window->samples,
			    {
				    .task = task,
				    .activity = sighting->activity,
				    .holdings = sighting->seen.holdings,
				    .clue = sighting->clue,
				    .phase = sighting->seen.phase,
				    .yield_class = sighting->seen.yield_class,
				    .poll_class = sighting->poll_class,
				    .tried_class = sighting->seen.tried_class,
				    .awaited = sighting->awaited,
				    .previous = task->last_sample,
				    .faults = sighting->faults,
				    .schedstat = sighting->schedstat,
				    .asked_ns = snapshot->asked_ns,
				    .since_ns = sighting->seen.since_ns,
				    .cpu = (int16_t)(has_cpu ? sighting->stat.cpu : -1),
				    .claim = sighting->claim,
				    .is_outdated = sighting->seen.is_outdated,
				    .has_team = sighting->seen.team.id != 0,
				    .is_unasked = sighting->question == ASK_NOTHING,
				    .is_assumed_asleep = sighting->question == ASK_IF_IT_RAN,
			    });
		task->last_sample = (int32_t)window->samples.count - 1;
		reweigh_note(window, sighting, previous_ns);
		task_facts(recording, task)->stuck_ns =
			is_waiting && !sighting->seen.is_outdated ? sighting->seen.since_ns : 0;
	}

	uint64_t length_ns = snapshot->time_ns - window->start_ns;

	if (length_ns >=
	    (window->snapshots.count < MIN_WINDOW_SNAPSHOTS ? MAX_WINDOW_NS : WINDOW_NS))
		window_close(recording);
}

size_t window_company(const struct recording *recording, const struct sample *samples, size_t count)
{
	size_t alike = 1;

	while (alike < count && samples[alike].clue.is_inferred == samples->clue.is_inferred &&
	       task_facts(recording, samples[alike].task)->process ==
		       task_facts(recording, samples->task)->process)
		alike++;
	return alike;
}

static void read_totals(struct recording *recording, struct task *task)
{
	/* A thread that has not run since it was last read has nothing new. */
	if (task->asleep_since_ns && task->counted_serial == task->known_serial &&
	    task->counted.slices >= task->seen.slices && task->counted.slices)
		return;
	task->counted_serial = task->known_serial;

	bool is_crowd = task_is_in_crowd(task);
	/* It may sleep until the program is killed, when it is too late to ask. */
	bool settled = !is_crowd && task->asleep_since_ns &&
		       task->asleep_since_ns + WINDOW_NS / 2 < recording->sampled_until_ns;

	bool is_unknown = !task->was_read_thoroughly && source_is_inferred(task->image->source);

	task_read_totals(
		recording, task,
		settled || is_unknown ||
			(recording->window.closed_count + task->thread) % THOROUGH_STRIDE == 0);
	if (!is_crowd || !task->asleep_since_ns)
		matching_collect(recording, task);
}

static void count_task(struct recording *recording, struct task *task)
{
	(void)recording;
	task->image->kernel_threads--;
}

static void read_image(struct recording *recording, struct image *image)
{
	image_catch_up(image);
	tasks_collect_exits(recording, image);
	tasks_for_each(recording, image, read_totals);
	tasks_for_each(recording, image, count_task);
	/* In another pid namespace the slots' ids are not the kernel's, so all would look stray. */
	if ((image->kernel_threads > 0 && image->report.own_pid == image->pid) ||
	    (!image->source->is_inside && !image->stray_tasks.count))
		tasks_find_strays(recording, image);
	image->kernel_threads = image->unlisted_threads = 0;
}

static void note_cpu_use(struct recording *recording, int cpu, enum thread_state state,
			 uint64_t duration_ns)
{
	struct facts *facts = &recording->facts;

	while (recording->cpu_use.count <= (size_t)cpu)
		VECTOR_PUSH(&recording->cpu_use, {0});

	struct cpu_use *use = &recording->cpu_use.items[cpu];

	if (!use->wanted_ns) {
		/* The program may widen the affinity that it was launched with. */
		size_t i = 0;

		while (i < facts->allowed_cpus.count && facts->allowed_cpus.items[i] != cpu)
			i++;
		if (i == facts->allowed_cpus.count)
			VECTOR_PUSH(&facts->allowed_cpus, cpu);
	}
	use->wanted_ns += duration_ns;
	use->spinning_ns += state == STATE_SPINNING ? duration_ns : 0;
}

static void count_faults(struct recording *recording, const struct sample *sample, int32_t stage)
{
	struct facts *facts = &recording->facts;
	struct whereabouts where = task_facts(recording, sample->task)->last_work;
	struct counter_key key = {where.path + 1,
				  where.tail + 1,
				  stage,
				  ROW_EVENT,
				  0,
				  intern_string(&facts->events, PAGE_FAULT_EVENT)};

	facts_count(facts, &facts->counters, &key,
		    (struct counter_value){sample->faults, sample->faults});
}

/* Most threads go on as they were, which is quicker to see than to look up. */
static int32_t activity_id_of(struct recording *recording, const struct sample *sample)
{
	const struct activity *activity = &sample->activity;

	if (sample->previous >= 0) {
		const struct sample *previous = &recording->window.samples.items[sample->previous];

		if (!memcmp(activity, &previous->activity, sizeof(*activity)))
			return previous->activity_id;
	}
	return intern_add(&recording->facts.series.activities, activity, sizeof(*activity), NULL);
}

static struct series_row finish_sample(struct recording *recording, struct sample *sample,
				       const struct window_snapshot *snapshot)
{
	struct task *task = sample->task;
	struct thread_facts *thread = task_facts(recording, task);
	struct activity *activity = &sample->activity;

	if (activity->reason == REASON_NONE &&
	    !memcmp(&activity->where, &thread->last_work, sizeof(activity->where)))
		thread->long_work = activity->where;
	if (activity->reason == REASON_NONE &&
	    (activity->where.tail >= 0 || thread->last_work.tail < 0 ||
	     activity->where.path != thread->last_work.path))
		thread->last_work = activity->where;
	if (recording->counts_faults && sample->faults)
		count_faults(recording, sample, snapshot->stage);
	thread->state_ns[activity->state] += snapshot->duration_ns;
	if (sample->cpu >= 0) {
		thread->migrations += task->last_cpu >= 0 && task->last_cpu != sample->cpu;
		task->last_cpu = sample->cpu;
		if (activity->state != STATE_BLOCKED)
			note_cpu_use(recording, sample->cpu, activity->state,
				     snapshot->duration_ns);
	}
	sample->activity_id = activity_id_of(recording, sample);
	return (struct series_row){task->thread, sample->cpu, sample->activity_id, sample->awaited};
}

static void append_snapshots(struct recording *recording)
{
	struct window *window = &recording->window;
	struct series_row *rows = xreallocarray(NULL, window->samples.count, sizeof(*rows));

	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];

		for (uint32_t k = 0; k < snapshot->sample_count; k++)
			rows[k] = finish_sample(recording,
						&window->samples.items[snapshot->first_sample + k],
						snapshot);
		series_append(&recording->facts.series, snapshot->duration_ns, snapshot->stage,
			      rows, snapshot->sample_count);
	}
	free(rows);
}

static bool meets_others(const struct facts *facts, const struct sample *sample)
{
	int32_t awaited = sample->activity.object_class;

	return sample->has_team || sample->clue.team.is_inside ||
	       (awaited >= 0 &&
		object_kind_family(class_at(facts, awaited)->kind) == FAMILY_BARRIER);
}

static double count_threads_in_step(struct recording *recording)
{
	const struct window *window = &recording->window;
	size_t count = 0;

	for (size_t i = 0; i < window->samples.count; i++) {
		const struct sample *sample = &window->samples.items[i];

		if (meets_others(&recording->facts, sample))
			sample->task->in_step_until_ns = sample->asked_ns + IN_STEP_NS;
		count += sample->activity.state != STATE_BLOCKED &&
			 sample->asked_ns < sample->task->in_step_until_ns;
	}
	return (double)count / (double)window->snapshots.count;
}

/* Only a process that wanted a CPU is asked where it is now. */
static void follow_quotas(struct recording *recording)
{
	const struct window *window = &recording->window;
	struct quotas *quotas = &recording->quotas;

	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];

		for (uint32_t k = 0; k < snapshot->sample_count; k++) {
			const struct sample *sample =
				&window->samples.items[snapshot->first_sample + k];
			struct image *image = sample->task->image;

			if (sample->activity.state == STATE_BLOCKED)
				continue;
			if (image && image->limit_round != quotas->round) {
				image->limit_round = quotas->round;
				recording_follow_cgroup(recording, image);
			}
			quotas_add_demand(quotas, image ? image->limit : sample->task->last_limit,
					  snapshot->duration_ns);
		}
	}
	for (size_t i = 0; i < recording->images.count; i++)
		quotas_add_demand(quotas, recording->images.items[i]->limit, 0);
	recording->facts.quota = quotas_prevailing(quotas);
}

static void forget_window(struct recording *recording, struct task *task)
{
	/* Run time from while recording was paused is owed to no sample. */
	if (task->last_sample < 0 || recording->window.has_pause)
		task->account = (struct cpu_account){0};
	task->last_sample = -1;
}

void window_close(struct recording *recording)
{
	struct window *window = &recording->window;
	struct facts *facts = &recording->facts;
	uint64_t used_ns = 0;

	if (!window->snapshots.count)
		return;
	window->has_pause = false;
	for (size_t i = 0; i < window->snapshots.count; i++)
		window->has_pause |= window->snapshots.items[i].stage == STAGE_PAUSED;
	for (size_t i = 0; i < recording->images.count; i++)
		read_image(recording, recording->images.items[i]);
	for (size_t i = 0; window->has_pause && i < window->samples.count; i++)
		window->samples.items[i].task->account.is_measured = false;
	inference_complete_window(recording);
	reweigh_window(window);
	calibrate_window(window, facts->allowed_cpus.count);
	matching_complete_window(recording);
	blockers_complete_window(recording);
	recording->cpu_use.count = 0;
	append_snapshots(recording);
	window->last_length_ns = recording->sampled_until_ns - window->start_ns;
	for (size_t cpu = 0; cpu < recording->cpu_use.count; cpu++)
		used_ns += MIN(recording->cpu_use.items[cpu].wanted_ns, window->last_length_ns);
	recording->cpus_in_use = (double)used_ns / (double)window->last_length_ns;
	recording->threads_in_step = count_threads_in_step(recording);
	follow_quotas(recording);
	intervals_add(&recording->intervals, recording->sampled_until_ns,
		      quotas_settle(&recording->quotas));

	for (size_t i = 0; i < recording->images.count; i++)
		tasks_for_each(recording, recording->images.items[i], forget_window);
	for (size_t i = 0; i < window->samples.count; i++)
		task_release(window->samples.items[i].task);
	window->snapshots.count = window->samples.count = 0;
	window->start_ns = recording->sampled_until_ns;
	window->closed_count++;
	series_bound(&facts->series, facts->triggers.items, facts->triggers.count, facts->start_ns);
}
