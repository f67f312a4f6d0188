#include "dedicated/sample/inference.h"

#include "dedicated/sample/folding.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/sample/window.h"

void inference_request_stacks(struct recording *recording, struct snapshot *snapshot)
{
	recording->expects_stacks = false;
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct sighting *sighting = &snapshot->sightings.items[i];
		struct image *image = sighting->task->image;

		sighting->clue = (struct clue){
			.stack = -1, .is_inferred = image && source_is_inferred(image->source)};
		if (sighting->clue.is_inferred && sighting->stat.state == 'R' &&
		    recording->reads_stacks)
			sighting->clue.expects_stack =
				SOURCE_ASK(image->source, request_stack,
					   task_thread(sighting->task), snapshot->asked_ns);
		recording->expects_stacks |= sighting->clue.expects_stack;
	}
}

static void show(struct activity *activity, struct clue *clue, const struct stack_reading *reading)
{
	activity->where = reading->where;
	activity->site = reading->site;
	activity->object_class = reading->awaited.object_class;
	if (activity->object_class >= 0 || reading->team.is_closing) {
		activity->reason = REASON_OBJECT;
		activity->target = -1;
	}
	clue->team = reading->team;
	clue->address = reading->awaited.address;
	clue->deadline_ns = reading->deadline_ns;
	clue->is_shared = reading->is_shared;
	clue->is_parked = reading->is_parked;
}

void inference_show_sleep(struct sighting *sighting, const struct stack_reading *reading)
{
	show(&sighting->activity, &sighting->clue, reading);
	sighting->address = reading->awaited.address;
	sighting->clue.expects_stack = false;
}

/* A thread that had no CPU for several snapshots answers them all with one stack. */
static void answer_requests(struct recording *recording, struct task *task)
{
	const struct window *window = &recording->window;
	const struct window_stack *stacks = recording->matching.stacks.items;
	int32_t stack = task->stacks.last;

	for (int32_t i = task->last_sample; i >= 0; i = window->samples.items[i].previous) {
		struct sample *sample = &window->samples.items[i];

		if (!sample->clue.expects_stack)
			continue;
		while (stack >= 0 && stacks[stack].sample.moment_ns > sample->asked_ns)
			stack = stacks[stack].previous;
		sample->clue.stack = stack;

		const struct stack_sample *answer =
			stack >= 0 ? &stacks[stack].sample : &task->inference.last;

		if (answer->moment_ns)
			show(&sample->activity, &sample->clue, &answer->reading);
		if (answer->seen.sharing_site > 0)
			sample->activity.where.tail = answer->seen.where.tail;
		sample->activity.sharing_site = answer->seen.sharing_site;
		sample->spin_class = answer->seen.spin_class;
	}
	if (task->stacks.last >= 0)
		task->inference.last = stacks[task->stacks.last].sample;
}

/* Not every stack reaches the function that its thread started in. */
static void share_root(struct recording *recording, struct sample *sample)
{
	struct thread_facts *thread = task_facts(recording, sample->task);
	struct task_inference *inference = &sample->task->inference;
	const struct team_reading *team = &sample->clue.team;

	if (thread->root < 0 && !thread->is_main)
		thread->root = sample->activity.where.path;
	inference->is_openmp_worker |= team->is_worker;
	inference->opens_regions |=
		!inference->is_openmp_worker && (team->region || team->is_closing);
	if (!thread->is_main)
		sample->activity.where.path = thread->root;
}

static int32_t class_of_closing(struct facts *facts, bool is_open, code_t region)
{
	struct object_class found = {.kind = is_open ? KIND_OMP_BARRIER : KIND_OMP_IDLE,
				     .is_sampled = true,
				     .body = is_open ? region : 0};

	return intern_add(&facts->classes, &found, sizeof(found), NULL);
}

/* A region is open while anyone runs its body, or its leader waits for that to end. */
static bool find_region(const struct sample *samples, size_t count, struct image_inference *latest)
{
	bool is_open = false;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		const struct team_reading *team = &sample->clue.team;
		bool leads = !sample->task->inference.is_openmp_worker;

		is_open |= team->is_inside || (team->is_closing && leads);
		if (team->region)
			latest->region = team->region;
		if (team->is_inside && leads)
			latest->opener = team->opener;
		else if (team->is_closing && leads)
			latest->opener = sample->activity.where.tail;
	}
	return is_open;
}

/* The tail with a frame of the region after the node `opener`. */
static int32_t with_region(struct facts *facts, int32_t tail, int32_t opener, code_t region)
{
	code_t frames[MAX_FOLDED_FRAMES];
	size_t count = 0;

	for (; tail >= 0 && tail != opener && count < MAX_FOLDED_FRAMES;
	     tail = node_at(facts, tail)->parent)
		frames[count++] = node_at(facts, tail)->code;
	tail = facts_node(facts, tail, NODE_NATIVE, region);
	while (count-- > 0)
		tail = facts_node(facts, tail, frames[count] ? NODE_NATIVE : NODE_OVERFLOW,
				  frames[count]);
	return tail;
}

/* The threads of one process in one snapshot. */
static void complete_team(struct recording *recording, struct sample *samples, size_t count)
{
	struct facts *facts = &recording->facts;
	struct image_inference unknown = NO_IMAGE_INFERENCE;
	struct image_inference *latest =
		samples->task->image ? &samples->task->image->inference : &unknown;
	bool is_open = find_region(samples, count, latest);

	for (struct sample *sample = samples; sample < samples + count; sample++) {
		struct whereabouts *where = &sample->activity.where;
		const struct team_reading *team = &sample->clue.team;

		if (sample->task->inference.is_openmp_worker && is_open)
			where->path = facts_node(facts, latest->opener, NODE_OPENMP_THREAD, 0);
		if (team->lacks_region && latest->region)
			where->tail = with_region(facts, where->tail, team->opener, latest->region);
		if (!team->is_closing)
			continue;
		sample->activity.object_class = class_of_closing(facts, is_open, latest->region);
		if (is_open && latest->region && !team->is_inside)
			where->tail = facts_node(facts, where->tail, NODE_NATIVE, latest->region);
	}
}

void inference_complete_window(struct recording *recording)
{
	struct window *window = &recording->window;
	struct sample *samples = window->samples.items;

	for (int32_t i = 0; i < (int32_t)window->samples.count; i++) {
		if (samples[i].clue.is_inferred && samples[i].task->last_sample == i)
			answer_requests(recording, samples[i].task);
	}
	for (size_t i = 0; i < window->samples.count; i++) {
		if (samples[i].clue.is_inferred)
			share_root(recording, &samples[i]);
	}
	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];
		size_t end = snapshot->first_sample + snapshot->sample_count;

		for (size_t first = snapshot->first_sample, count; first < end; first += count) {
			count = window_company(recording, &samples[first], end - first);
			if (samples[first].clue.is_inferred)
				complete_team(recording, &samples[first], count);
		}
	}
}
