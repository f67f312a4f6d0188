#include "dedicated/sample/snapshot.h"

#include "dedicated/sample/awaited.h"
#include "dedicated/sample/blockers.h"
#include "dedicated/sample/matching.h"
#include "dedicated/sample/observe.h"
#include "dedicated/sample/questions.h"
#include "dedicated/sample/sleepers.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/sample/window.h"

#include <stdlib.h>
#include <sys/param.h>

#define STIR_NS (30 * NS_PER_US)
#define MIN_STIRS 8
/* argv may move a little at start-up, when the loader is run as a command. */
#define ARGUMENTS_SLACK_BYTES 256

static bool always_spins(enum object_kind kind)
{
	return kind == KIND_SPINLOCK || kind == KIND_OMP_DOACROSS;
}

/* A turn on a CPU is counted as it begins, so one that was seen awake has no more to show. */
static bool is_in_new_sleep(const struct sighting *sighting)
{
	const struct task *task = sighting->task;

	return !task->asleep_since_ns || task->known_serial != sighting->seen.progress.serial ||
	       task->seen.slices != sighting->schedstat.slices;
}

static void explain_wait(struct recording *recording, struct sighting *sighting, bool asleep)
{
	struct task *task = sighting->task;
	enum object_kind kind = class_at(&recording->facts, sighting->activity.object_class)->kind;
	bool is_new = task->known_serial != sighting->seen.progress.serial;

	sleepers_show_wait(recording, sighting, is_new);
	if (asleep && (!sighting->seen.is_outdated || sighting->question == ASK_NOTHING)) {
		sighting->claim = CLAIM_ASLEEP;
		if (kind == KIND_CONDITION)
			sleepers_show_next_object(sighting, sighting->question != ASK_NOTHING &&
								    is_in_new_sleep(sighting));
	} else if (always_spins(kind) ||
		   (!object_kind_never_spins(kind) && !sighting->seen.is_outdated)) {
		sighting->claim = CLAIM_FIRM;
	} else {
		sighting->claim = sighting->stat.state ? CLAIM_WEAK : CLAIM_ASLEEP;
	}
}

/*
 * The interrupt that wakes the sampler also ends short sleeps that are nearly over, so a thread
 * that only ever wakes for an instant is seen runnable far more often than it is.
 */
static bool only_stirs(const struct sighting *sighting)
{
	const struct task *task = sighting->task;

	return task->asleep_since_ns && task->known_serial == sighting->seen.progress.serial &&
	       task->sleeper.sleep.reason && sighting->schedstat.slices >= MIN_STIRS &&
	       sighting->schedstat.run_ns < sighting->schedstat.slices * STIR_NS;
}

static void explain_work(struct recording *recording, struct sighting *sighting, bool asleep)
{
	struct task *task = sighting->task;

	if (!asleep && !sighting->seen.is_outdated && only_stirs(sighting)) {
		/* If it has run since it was last seen, this was another sleep. */
		if (task->seen.slices != sighting->schedstat.slices)
			sleepers_look_into(recording, sighting);
		sighting->claim = CLAIM_WEAK;
		sleepers_show_sleep(sighting);
		return;
	}
	/* It may be asleep in a wait that it began after the moment. */
	if (!asleep || sighting->seen.is_outdated || sleepers_has_moved_on(sighting)) {
		sighting->claim = CLAIM_FIRM;
		if (!sighting->seen.is_outdated && sighting->schedstat.run_ns != task->seen.run_ns)
			matching_remember(recording, task, sighting->seen.phase,
					  (struct seen_stack){sighting->activity.where,
							      .holdings = sighting->seen.holdings});
		return;
	}
	if (is_in_new_sleep(sighting) || !sighting->schedstat.slices ||
	    (!task->sleeper.knows_its_sleep && recording->reads_stacks &&
	     !recording->facts.warnings[WARN_NO_PTRACE]))
		sleepers_look_into(recording, sighting);
	sighting->claim = CLAIM_ASLEEP;
	sleepers_show_sleep(sighting);
}

static void notice_process(struct recording *recording, struct image *image,
			   const struct sighting *sighting)
{
	uint64_t arguments = image->report.arguments;
	uint64_t start_stack = sighting->stat.start_stack;

	if (!sighting->stat.state) {
		/* A thread that has just ended is no sign of a missing /proc; a first thread is. */
		if (sighting->task->stat_fd < 0 && task_facts(recording, sighting->task)->is_main &&
		    ++image->unseen_snapshots > 10)
			recording->facts.warnings[WARN_NO_PROC] = true;
		return;
	}
	if (sighting->question == ASK_STATE)
		image->kernel_threads = sighting->stat.threads;
	if (arguments && start_stack > 1 &&
	    llabs((int64_t)(arguments - start_stack)) > ARGUMENTS_SLACK_BYTES &&
	    start_stack != image->other_stack && !image->exec_ns) {
		image->exec_ns = now_ns();
		image->other_stack = start_stack;
	}
}

static void notice_children(struct recording *recording, const struct sighting *sighting)
{
	struct image *image = sighting->task->image;
	uint64_t ticks = sighting->stat.children_ticks;

	if (sighting->question != ASK_STATE || !sighting->stat.state ||
	    ticks < image->children_ticks)
		return;
	if (image->knows_children_ticks)
		recording->facts.processes.items[image->process].children_ticks +=
			ticks - image->children_ticks;
	image->children_ticks = ticks;
	image->knows_children_ticks = true;
}

static void notice_memory(struct recording *recording, const struct sighting *sighting)
{
	struct image *image = sighting->task->image;
	struct page_counts *use = &recording->facts.processes.items[image->process].memory;
	const struct task_stat *before = &sighting->task->stat;
	const struct task_stat *now = &sighting->stat;

	if (sighting->question != ASK_STATE || !now->state || now->faults < before->faults)
		return;
	use->faults += now->faults - before->faults;
	use->major_faults += now->major_faults - before->major_faults;
	if (now->resident_pages > image->resident_pages)
		use->gained_pages += now->resident_pages - image->resident_pages;
	if (now->resident_pages > image->peak_pages) {
		use->peak_pages += now->resident_pages - image->peak_pages;
		image->peak_pages = now->resident_pages;
	}
	image->resident_pages = now->resident_pages;
}

/* Returns false if the thread is no longer there. */
static bool explain(struct recording *recording, struct sighting *sighting, uint64_t time_ns)
{
	struct task *task = sighting->task;
	char state = sighting->stat.state;
	bool asleep = state && state != 'R';

	if (!task->image || state == 'Z' || state == 'X' || (!state && task->slot < 0)) {
		if (task->image && task->slot < 0) {
			task_read_totals(recording, task, false);
			task_end(recording, task, time_ns);
		}
		return false;
	}
	/* It has executed another program since it was observed. */
	if (sighting->slot >= 0 && task->slot < 0)
		return false;
	notice_process(recording, task->image, sighting);
	notice_children(recording, sighting);
	notice_memory(recording, sighting);
	if (sighting->activity.reason == REASON_OBJECT)
		explain_wait(recording, sighting, asleep);
	else
		explain_work(recording, sighting, asleep);

	bool is_new_sleep = is_in_new_sleep(sighting);

	if (task->asleep_since_ns && (sighting->claim != CLAIM_ASLEEP || is_new_sleep))
		task->questions.longest_sleep_ns =
			MAX(task->questions.longest_sleep_ns, time_ns - task->asleep_since_ns);
	if (sighting->claim != CLAIM_ASLEEP)
		task->asleep_since_ns = 0;
	else if (is_new_sleep)
		task->asleep_since_ns = time_ns;
	/* A wait that shows only as a sleep has lasted at least as long as that was seen to. */
	if (sighting->seen.awaited.object_class < 0 && sighting->activity.reason != REASON_NONE)
		sighting->seen.since_ns = task->asleep_since_ns ? task->asleep_since_ns : time_ns;
	task->known_serial = sighting->seen.progress.serial;
	task->seen = sighting->schedstat;
	/* A sampler with an earlier moment may have asked later. */
	sighting->stat.faults = MAX(sighting->stat.faults, task->stat.faults);
	sighting->faults = sighting->stat.faults - task->stat.faults;
	task->stat = sighting->stat;
	return true;
}

/* Keeps the sightings of living threads, and finds whom each waits for within its image. */
static void explain_all(struct recording *recording, struct snapshot *snapshot)
{
	struct sighting *sightings = snapshot->sightings.items;
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		if (!explain(recording, &sightings[i], snapshot->time_ns))
			task_release(sightings[i].task);
		else if (kept++ != i)
			sightings[kept - 1] = sightings[i];
	}
	snapshot->sightings.count = kept;
	/* After the sleepers, who may wake. A crowd's member is read when next seen working. */
	for (size_t i = 0; i < kept; i++) {
		bool leaves_capture =
			snapshot->keeps_captures && sightings[i].task->image->source->is_inside;

		if (sightings[i].question != ASK_NOTHING && !leaves_capture)
			matching_collect(recording, sightings[i].task);
	}
	for (size_t first = 0, end = 0; first < kept; first = end) {
		while (end < kept && sightings[end].task->image == sightings[first].task->image)
			end++;
		if (sightings[first].clue.is_inferred)
			blockers_read(recording, snapshot, &sightings[first], end - first);
		else
			awaited_find(recording, snapshot, &sightings[first], end - first);
	}
	peers_find(recording, snapshot);
}

static void follow_pause(struct recording *recording, const struct snapshot *snapshot)
{
	if (recording->is_paused == (snapshot->stage == STAGE_PAUSED))
		return;
	recording->is_paused = !recording->is_paused;
	recording->resumed_ns = snapshot->time_ns;
	for (size_t i = 0; i < recording->images.count; i++)
		tasks_for_each(recording, recording->images.items[i], task_follow_pause);
}

void snapshot_begin(struct recording *recording, struct snapshot *snapshot, uint64_t time_ns)
{
	snapshot->time_ns = time_ns;
	snapshot->sightings.count = 0;
	snapshot->held_addresses.count = 0;
	snapshot->keeps_captures = false;
	recording_catch_up(recording);
	snapshot->stage = recording->is_stopped ? STAGE_PAUSED : recording->stage;
	follow_pause(recording, snapshot);
	recording->snapshot_count++;
	/* All sources first: asking the kernel takes long enough for the picture to change. */
	if (snapshot->stage != STAGE_PAUSED)
		observe_all(recording, snapshot);
	questions_plan(recording, snapshot);
}

void snapshot_finish(struct recording *recording, struct snapshot *snapshot)
{
	/* The program may not have started yet, or another sampler may have overtaken this one. */
	if (recording->facts.start_ns && snapshot->time_ns > recording->sampled_until_ns) {
		questions_settle(recording, snapshot);
		inference_request_stacks(recording, snapshot);
		if (snapshot->keeps_captures)
			matching_collect_kept(recording, &snapshot->captures);
		explain_all(recording, snapshot);
		window_add(recording, snapshot);
		return;
	}
	for (size_t i = 0; i < snapshot->sightings.count; i++)
		task_release(snapshot->sightings.items[i].task);
	snapshot->sightings.count = 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	free(snapshot->sightings.items);
	free(snapshot->held_addresses.items);
	free(snapshot->dormitories.items);
	captures_free(&snapshot->captures);
}
