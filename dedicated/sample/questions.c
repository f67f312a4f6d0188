#include "dedicated/sample/questions.h"

#include "dedicated/sample/recording.h"

#include <sys/param.h>

/* A thread that has slept this long is taken to sleep on until it shows that it has run. */
#define DORMANT_NS (30 * NS_PER_MS)
/* Those are asked for their states in turn: this seldom at least, and only so many at a time. */
#define DORMANT_STRIDE 16
#define DORMANT_TURNS 4
/* Of the threads in waits that sleep, only so many for each CPU are asked about, in turn. */
#define WAITERS_PER_CPU 4
/*
 * A process's clock shows a thread that wakes only at its next tick or sleep. So it stands in only
 * for those that have slept this long, and twice as long as they ever did before.
 */
#define DEEP_SLEEP_NS (200 * NS_PER_MS)
#define LEAST_DEEP_SLEEPERS 8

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

static bool is_held(const struct snapshot *snapshot, uint64_t address)
{
	for (size_t i = 0; address && i < snapshot->held_addresses.count; i++) {
		if (snapshot->held_addresses.items[i] == address)
			return true;
	}
	return false;
}

static enum kernel_question question_for(const struct snapshot *snapshot,
					 const struct sighting *sighting, bool is_its_turn)
{
	const struct task *task = sighting->task;

	if (is_its_turn || sighting->seen.is_outdated || !task->asleep_since_ns ||
	    task->known_serial != sighting->seen.progress.serial ||
	    snapshot->time_ns <= task->asleep_since_ns + DORMANT_NS)
		return ASK_STATE;
	/* A thread in a wrapper shows by itself when it runs again, unless a lock then stops it. */
	if (sighting->activity.reason == REASON_OBJECT)
		return is_held(snapshot, sighting->seen.next_lock) ? ASK_IF_IT_RAN : ASK_NOTHING;

	uint64_t deep_ns = MAX(DEEP_SLEEP_NS, 2 * task->questions.longest_sleep_ns);

	return task->seen.slices && snapshot->time_ns > task->asleep_since_ns + deep_ns
		       ? ASK_IF_ANY_RAN
		       : ASK_IF_IT_RAN;
}

static void replace_questions(struct sighting *sightings, size_t count, enum kernel_question old,
			      enum kernel_question new)
{
	for (size_t i = 0; i < count; i++) {
		if (sightings[i].question == old)
			sightings[i].question = new;
	}
}

static void find_dormitories(struct snapshot *snapshot)
{
	struct sighting *sightings = snapshot->sightings.items;

	snapshot->dormitories.count = 0;
	for (size_t first = 0, end = 0; first < snapshot->sightings.count; first = end) {
		const struct image *image = sightings[first].task->image;
		size_t deep = 0;

		for (; end < snapshot->sightings.count && sightings[end].task->image == image;
		     end++)
			deep += sightings[end].question == ASK_IF_ANY_RAN;
		if (deep >= LEAST_DEEP_SLEEPERS && image && image->has_cpu_clock)
			VECTOR_PUSH(&snapshot->dormitories, {first, end - first, image->cpu_clock,
							     image->unexplained_ns, .cpu_ns = -1});
		else if (deep)
			replace_questions(&sightings[first], end - first, ASK_IF_ANY_RAN,
					  ASK_IF_IT_RAN);
	}
}

void questions_plan(const struct recording *recording, struct snapshot *snapshot)
{
	size_t stride = crowd_stride(recording, snapshot);
	size_t dormant_stride = MAX(DORMANT_STRIDE, snapshot->sightings.count / DORMANT_TURNS);

	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct sighting *sighting = &snapshot->sightings.items[i];
		uint64_t turn = recording->snapshot_count + i;

		sighting->stat = sighting->task->stat;
		sighting->schedstat = sighting->task->seen;
		if (!is_in_sleeping_wait(recording, sighting)) {
			sighting->question =
				question_for(snapshot, sighting, turn % dormant_stride == 0);
		} else if (turn % stride == 0) {
			sighting->question = question_for(snapshot, sighting,
							  turn / stride % DORMANT_STRIDE == 0);
		} else {
			sighting->question = ASK_NOTHING;
			sighting->stat.state = 'S';
		}
	}
	find_dormitories(snapshot);
}

static void ask_about(struct sighting *sighting)
{
	const struct task *task = sighting->task;
	uint64_t slices = sighting->schedstat.slices;

	if (procfs_read_schedstat(task->schedstat_fd, &sighting->schedstat) &&
	    sighting->question != ASK_STATE && sighting->schedstat.slices == slices) {
		sighting->question = ASK_IF_IT_RAN;
		return;
	}
	sighting->question = ASK_STATE;
	if (!procfs_read_stat(task->stat_fd, &sighting->stat))
		sighting->stat.state = 0;
}

static int64_t unexplained_ns(const struct dormitory *dormitory, const struct sighting *sightings)
{
	uint64_t run_ns = 0;

	for (size_t i = 0; i < dormitory->count; i++)
		run_ns += sightings[i].schedstat.run_ns;
	return dormitory->cpu_ns - (int64_t)run_ns;
}

static void search(struct dormitory *dormitory, struct sighting *sightings)
{
	dormitory->was_searched = dormitory->cpu_ns < 0 ||
				  unexplained_ns(dormitory, sightings) > dormitory->unexplained_ns;
	for (size_t i = 0; i < dormitory->count; i++) {
		if (sightings[i].question != ASK_IF_ANY_RAN)
			continue;
		if (dormitory->was_searched)
			ask_about(&sightings[i]);
		else
			sightings[i].question = ASK_NOTHING;
	}
}

void questions_ask(struct snapshot *snapshot)
{
	struct sighting *sightings = snapshot->sightings.items;
	struct dormitory *dormitories = snapshot->dormitories.items;

	snapshot->asked_ns = now_ns();
	/* The clocks first, so that what busy threads add meanwhile is never unexplained. */
	for (size_t i = 0; i < snapshot->dormitories.count; i++) {
		struct timespec time;

		if (clock_gettime(dormitories[i].clock, &time) == 0)
			dormitories[i].cpu_ns = time.tv_sec * (int64_t)NS_PER_S + time.tv_nsec;
	}
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		if (sightings[i].question <= ASK_IF_IT_RAN)
			ask_about(&sightings[i]);
	}
	for (size_t i = 0; i < snapshot->dormitories.count; i++)
		search(&dormitories[i], &sightings[dormitories[i].first]);
}

static void settle(struct sighting *sighting)
{
	struct task *task = sighting->task;
	char state = sighting->stat.state;

	if (sighting->question != ASK_STATE) {
		sighting->stat = task->stat;
		sighting->stat.state = state;
	}
	if (sighting->question == ASK_NOTHING)
		sighting->schedstat = task->seen;
	else if (!task->questions.was_asked && task->image)
		task->image->unexplained_ns -=
			(int64_t)(sighting->schedstat.run_ns -
				  MIN(task->seen.run_ns, sighting->schedstat.run_ns));
	task->questions.was_asked = sighting->question != ASK_NOTHING;
}

void questions_settle(struct recording *recording, struct snapshot *snapshot)
{
	struct sighting *sightings = snapshot->sightings.items;

	snapshot->asked_ns = recording->asked_ns = MAX(snapshot->asked_ns, recording->asked_ns);
	for (size_t i = 0; i < snapshot->sightings.count; i++)
		settle(&sightings[i]);
	for (size_t i = 0; i < snapshot->dormitories.count; i++) {
		const struct dormitory *dormitory = &snapshot->dormitories.items[i];
		struct image *image = sightings[dormitory->first].task->image;

		if (image && dormitory->was_searched && dormitory->cpu_ns >= 0)
			image->unexplained_ns =
				MAX(image->unexplained_ns,
				    unexplained_ns(dormitory, &sightings[dormitory->first]));
	}
}
