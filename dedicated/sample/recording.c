#include "dedicated/sample/recording.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/process_rows.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/sample/window.h"

/* How long a new program has to register, before it is taken to be without libqprof. */
#define REGISTRATION_NS (100 * NS_PER_MS)
/* A thread that has slept for this long has nothing new for the next frame of a live screen. */
#define LIVE_LAG_NS (500 * NS_PER_MS)

static bool has_own_quota(void)
{
	struct cgroup cgroup;

	if (cgroup_of_process(&cgroup, "", 0))
		cgroup_locate(&cgroup, "");

	bool has_quota = quota_of_cgroup(&cgroup).quota_ns;

	cgroup_free(&cgroup);
	return has_quota;
}

void recording_init(struct recording *recording, const int32_t *cpus, size_t cpu_count,
		    open_source_fn *open_fallback)
{
	pthread_mutex_init(&recording->lock, NULL);
	facts_init(&recording->facts);
	for (size_t i = 0; i < cpu_count; i++)
		VECTOR_PUSH(&recording->facts.allowed_cpus, cpus[i]);
	recording->facts.timed_cpus = cpu_count;
	recording->open_fallback = open_fallback;
	recording->rows.facts = &recording->facts;
	matching_init(&recording->matching);
	peers_init(&recording->peers);
	wakers_init(&recording->wakers);
	quotas_init(&recording->quotas, "");
	recording->has_own_quota = has_own_quota();
	intervals_start(&recording->intervals, &recording->facts);
}

struct image *recording_find_image(const struct recording *recording, pid_t pid)
{
	for (size_t i = 0; i < recording->images.count; i++) {
		if (recording->images.items[i]->pid == pid)
			return recording->images.items[i];
	}
	return NULL;
}

void recording_follow_cgroup(struct recording *recording, struct image *image)
{
	/* If /proc shows other processes, the sampler's own cgroup is the best guess. */
	image->limit = quotas_follow(&recording->quotas, proc_shows_own_pids() ? image->pid : 0,
				     image->limit);
}

static void end_image(struct recording *recording, struct image *image, uint64_t end_ns)
{
	struct facts *facts = &recording->facts;
	size_t index = 0;

	image_catch_up(image);
	tasks_end_all(recording, image, end_ns);
	if (!recording->is_stopped)
		SOURCE_CALL(image->source, add_counters, &facts->counters, 1, end_ns);
	SOURCE_CALL(image->source, add_troubles, facts);
	process_row_release(facts, image, end_ns);
	while (recording->images.items[index] != image)
		index++;
	recording->images.items[index] = recording->images.items[--recording->images.count];
	image_close(image);
}

static void succeed(struct recording *recording, struct image *replaced, struct image *image)
{
	struct facts *facts = &recording->facts;
	bool warned = facts->warnings[WARN_NOT_LOADED];

	process_row_keep(facts, image, replaced);
	/* The registration of a forked child can be overtaken by that of the program it executes.
	 */
	image->has_handed_over =
		image->report.start_ns && image->report.start_ns < replaced->report.start_ns;
	if (image->has_handed_over) {
		end_image(recording, image, replaced->start_ns);
		return;
	}
	process_row_rename(facts, image);
	image_catch_up(replaced);
	tasks_hand_over(recording, replaced, image);
	end_image(recording, replaced, image->start_ns);
	/* A program that is slow to start or to load is not one that never does. */
	facts->warnings[WARN_NOT_LOADED] = warned;
}

void recording_add_image(struct recording *recording, struct source *source)
{
	struct facts *facts = &recording->facts;
	bool is_inside = source->is_inside;
	struct image *image = image_open(source);
	struct image *replaced = recording_find_image(recording, image->pid);

	if (!facts->start_ns) {
		if (recording->launched_ns && recording->launched_ns < image->start_ns)
			image->start_ns = recording->launched_ns;
		facts->start_ns = recording->window.start_ns = recording->sampled_until_ns =
			recording->last_end_ns = image->start_ns;
	}
	image->limit = replaced ? replaced->limit : -1;
	recording_follow_cgroup(recording, image);
	VECTOR_PUSH(&recording->images, image);
	if (replaced)
		succeed(recording, replaced, image);
	else
		process_row_claim(facts, image);
	if (!is_inside)
		tasks_find_strays(recording, image);
}

bool recording_end_process(struct recording *recording, pid_t pid)
{
	struct image *image = recording_find_image(recording, pid);
	uint64_t time_ns = now_ns();

	if (!image)
		return false;
	image_catch_up(image);

	uint64_t end_ns = image->report.end_ns;
	bool exited = end_ns >= image->start_ns && end_ns <= time_ns;

	if (exited && image->report.left_children)
		recording->orphaned_ns = end_ns;
	end_image(recording, image, exited ? end_ns : time_ns);
	return exited;
}

static bool is_present(struct source *source)
{
	return source->methods->is_present && source->methods->is_present(source);
}

void recording_catch_up(struct recording *recording)
{
	for (size_t i = recording->images.count; i-- > 0;) {
		struct image *image = recording->images.items[i];

		if (image->exec_ns &&
		    (!image->source->is_inside || now_ns() > image->exec_ns + REGISTRATION_NS)) {
			/* An emulator such as Valgrind gives the program a stack of its own. */
			if (!is_present(image->source)) {
				recording_add_image(
					recording,
					recording->open_fallback(&recording->facts, image->pid));
				continue;
			}
			image->exec_ns = 0;
		}
		image_catch_up(image);
		tasks_collect_exits(recording, image);
		if (!image->source->is_inside)
			tasks_follow_count(recording, image);
		process_row_follow_title(&recording->facts, image);

		uint64_t stage_ns = image->report.stage_ns;

		if (stage_ns && stage_ns >= recording->stage_ns) {
			recording->stage_ns = stage_ns;
			recording->stage = image->report.stage;
		}
	}
}

/* The processes go on counting, so what they count while stopped is taken away afterwards. */
void recording_set_stopped(struct recording *recording, bool stopped)
{
	uint64_t time_ns = now_ns();

	if (recording->is_stopped == stopped)
		return;
	for (size_t i = 0; i < recording->images.count; i++)
		SOURCE_CALL(recording->images.items[i]->source, add_counters,
			    &recording->facts.counters, stopped ? 1 : -1, time_ns);
	if (recording->facts.start_ns && time_ns > recording->sampled_until_ns && !stopped)
		window_add(recording,
			   &(struct snapshot){.time_ns = time_ns, .stage = STAGE_PAUSED});
	recording->is_stopped = stopped;
}

static void read_all_totals(struct recording *recording, struct task *task)
{
	/* Closing a window has read the times. In a crowd, names and switch counts may lag. */
	bool may_lag = task_is_in_crowd(task) ||
		       (recording->is_live && task->asleep_since_ns &&
			task->asleep_since_ns + LIVE_LAG_NS < recording->sampled_until_ns);

	if (!may_lag || !task->was_read_thoroughly)
		task_read_totals(recording, task, true);
}

struct facts *recording_settle(struct recording *recording, struct facts *copy)
{
	struct facts *facts = &recording->facts;
	struct intern counters;

	recording_catch_up(recording);
	window_close(recording);
	if (!copy) {
		/* It ended before the sampler had given up on its registration. */
		facts->warnings[WARN_NOT_LOADED] |= !facts->is_attached &&
						    !facts->processes.count &&
						    !facts->losses[LOST_REGIONS];
		series_set_duration(&facts->series, recording->last_end_ns - facts->start_ns);
		return facts;
	}
	intern_copy(&counters, &facts->counters);
	for (size_t i = 0; i < recording->images.count; i++) {
		struct image *image = recording->images.items[i];

		tasks_for_each(recording, image, read_all_totals);
		if (!recording->is_stopped)
			SOURCE_CALL(image->source, add_counters, &counters, 1, now_ns());
	}
	facts_copy(copy, facts);
	intern_clear(&copy->counters);
	copy->counters = counters;
	for (size_t i = 0; i < recording->images.count; i++)
		SOURCE_CALL(recording->images.items[i]->source, add_troubles, copy);
	return copy;
}
