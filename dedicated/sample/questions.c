#include "dedicated/sample/questions.h"

/* A thread that has slept this long is not asked about in every snapshot. */
#define DORMANT_NS (200 * NS_PER_MS)
/* Less for one in a wrapper, which shows by itself when it runs again. */
#define DORMANT_WAITER_NS (30 * NS_PER_MS)
#define DORMANT_STRIDE 16
/* Of the threads in waits that sleep, only so many for each CPU are asked about, in turn. */
#define WAITERS_PER_CPU 4

static bool is_in_sleeping_wait(const struct recording *recording, const struct sighting *sighting)
{
	return sighting->activity.reason == REASON_OBJECT &&
	       object_kind_never_spins(
		       class_at(&recording->facts, sighting->activity.object_class)->kind);
}

static size_t crowd_stride(const struct recording *recording, const struct snapshot *snapshot)
{
	size_t waiters = 0;

	for (size_t i = 0; i < snapshot->sightings.count; i++)
		waiters += is_in_sleeping_wait(recording, &snapshot->sightings.items[i]);
	return 1 + waiters / (1 + WAITERS_PER_CPU * recording->facts.allowed_cpus.count);
}

static enum kernel_question question_for(const struct snapshot *snapshot,
					 const struct sighting *sighting, uint64_t turn,
					 uint64_t dormant_ns)
{
	const struct task *task = sighting->task;
	bool is_dormant = task->asleep_since_ns &&
			  task->known_serial == sighting->seen.progress.serial &&
			  snapshot->time_ns > task->asleep_since_ns + dormant_ns;

	if (!is_dormant || turn % DORMANT_STRIDE == 0 || sighting->seen.is_outdated)
		return ASK_STATE;
	return sighting->activity.reason == REASON_OBJECT ? ASK_NOTHING : ASK_IF_IT_RAN;
}

void questions_plan(const struct recording *recording, struct snapshot *snapshot)
{
	size_t stride = crowd_stride(recording, snapshot);

	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct sighting *sighting = &snapshot->sightings.items[i];
		uint64_t turn = recording->snapshot_count + i;

		sighting->stat = sighting->task->stat;
		sighting->schedstat = sighting->task->seen;
		if (!is_in_sleeping_wait(recording, sighting)) {
			sighting->question = question_for(snapshot, sighting, turn, DORMANT_NS);
		} else if (turn % stride == 0) {
			sighting->question =
				question_for(snapshot, sighting, turn / stride, DORMANT_WAITER_NS);
		} else {
			sighting->question = ASK_NOTHING;
			sighting->stat.state = 'S';
		}
	}
}

static void ask_about(struct sighting *sighting)
{
	const struct task *task = sighting->task;
	uint64_t slices = sighting->schedstat.slices;

	procfs_read_schedstat(task->schedstat_fd, &sighting->schedstat);
	if (sighting->question == ASK_IF_IT_RAN && slices && sighting->schedstat.slices == slices)
		return;
	if (!procfs_read_stat(task->stat_fd, &sighting->stat))
		sighting->stat.state = 0;
}

void questions_ask(struct snapshot *snapshot)
{
	snapshot->asked_ns = now_ns();
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		if (snapshot->sightings.items[i].question != ASK_NOTHING)
			ask_about(&snapshot->sightings.items[i]);
	}
}
