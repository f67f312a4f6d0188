#include "dump/analysis/weights.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

struct pass {
	struct weights *weights;
	struct cursor cursor;
	struct chains chains;
	struct queues queues;
	double *waiters; /* for each object; 0 between snapshots */
};

void parallelism_observe(struct parallelism *sum, const struct cursor *cursor)
{
	sum->time_ns += cursor->duration_ns;
	sum->effective_sum += cursor->duration_ns * cursor->counts[STATE_BUSY];
	sum->nominal_sum += cursor->duration_ns * cursor_nominal(cursor);
}

void parallelism_add(struct parallelism *sum, const struct parallelism *part)
{
	sum->time_ns += part->time_ns;
	sum->effective_sum += part->effective_sum;
	sum->nominal_sum += part->nominal_sum;
}

double mean_effective(const struct parallelism *parallelism)
{
	return parallelism->time_ns > 0 ? parallelism->effective_sum / parallelism->time_ns : NAN;
}

double mean_nominal(const struct parallelism *parallelism)
{
	return parallelism->time_ns > 0 ? parallelism->nominal_sum / parallelism->time_ns : NAN;
}

static enum level level_of(size_t busy, size_t cpus)
{
	if (busy <= 1)
		return LEVEL_SERIAL;
	if (busy >= cpus)
		return LEVEL_FULL;
	return 2 * busy > cpus ? LEVEL_HIGH : LEVEL_LOW;
}

static void blame_roots(struct pass *pass, const struct sample *waiter, double waiters)
{
	struct weights *weights = pass->weights;
	const struct activity *activity = cursor_activity(&pass->cursor, waiter);
	struct roots roots = chains_follow(&pass->chains, waiter);
	bool idle = activity_is_idle(weights->profile, activity);

	FOR_EACH (root, &roots) {
		struct blame_key key = {activity->object, root->thread};
		double wait_ns = pass->cursor.duration_ns * waiters * root->share;

		if (root->thread >= 0)
			key.root = cursor_find(&pass->cursor, root->thread)->activity;
		else if (root->thread == ROOT_EXITED &&
			 object_family(weights->profile, key.object) != FAMILY_LOCK)
			key.root = ROOT_HANDOFF;
		if (key.root >= 0 && !idle)
			weights->activities[key.root].blame_ns += wait_ns;
		*(double *)intern_entry(&weights->blame, &key, sizeof(key)) += wait_ns;
	}
}

static void measure_queues(struct pass *pass)
{
	const struct cursor *cursor = &pass->cursor;

	FOR_EACH (queue, &pass->queues.list) {
		blame_roots(pass, &queue->sample, queue->count);
		pass->waiters[cursor_activity(cursor, &queue->sample)->object] += queue->count;
	}
	FOR_EACH (queue, &pass->queues.list) {
		int32_t object = cursor_activity(cursor, &queue->sample)->object;
		struct object_weight *weight = &pass->weights->objects[object];
		int bucket = 0;

		if (pass->waiters[object] == 0)
			continue;
		while (bucket < QUEUE_BUCKETS - 1 && pass->waiters[object] > 1 << bucket)
			bucket++;
		weight->queue_ns[bucket] += cursor->duration_ns;
		parallelism_observe(&weight->waited, cursor);
		pass->waiters[object] = 0;
	}
	pass->queues.list.count = 0;
}

static void measure_samples(struct pass *pass)
{
	struct weights *weights = pass->weights;
	const struct cursor *cursor = &pass->cursor;
	int32_t busy = cursor->counts[STATE_BUSY];
	int32_t running = cursor_running(cursor);
	enum level level = level_of((size_t)running, weights->profile->machine.allowed.count);
	double share_ns = running > 0 ? cursor->duration_ns / running : 0;
	struct parallelism share = {share_ns, share_ns * busy, share_ns * cursor_nominal(cursor)};

	FOR_EACH (sample, &cursor->samples) {
		const struct activity *activity = cursor_activity(cursor, sample);
		struct activity_weight *weight = &weights->activities[sample->activity];

		if (!view_selects(cursor->view, sample))
			continue;
		parallelism_observe(&weight->during, cursor);
		weights->thread_state_ns[sample->thread][activity->state] += cursor->duration_ns;
		if (activity_runs(activity)) {
			parallelism_add(&weight->running, &share);
			weight->normalized_ns += share_ns;
			weight->level_ns[level] += share_ns;
		} else if (activity->object >= 0) {
			queues_add(&pass->queues, cursor, sample);
		}
	}
}

double part_start_ns(const struct view *view, int part)
{
	double to_ns = fmin((double)view->to_ns, (double)view->profile->run.wall_ns);

	return (double)view->from_ns + (to_ns - (double)view->from_ns) * part / TIME_PARTS;
}

static void measure_parts(struct weights *weights, const struct cursor *cursor, double busy,
			  double nominal)
{
	double from_ns = part_start_ns(cursor->view, 0);
	double part_ns = part_start_ns(cursor->view, 1) - from_ns;
	double place = fmax(0, share_of((double)cursor->start_ns - from_ns, part_ns));

	for (int part = (int)fmin(place, TIME_PARTS); part < TIME_PARTS; part++) {
		double start_ns = from_ns + part * part_ns;
		double time_ns = fmin((double)cursor->end_ns, start_ns + part_ns) -
				 fmax((double)cursor->start_ns, start_ns);

		if (time_ns < 0)
			break;
		parallelism_add(&weights->parts[part],
				&(struct parallelism){time_ns, time_ns * busy, time_ns * nominal});
	}
}

static void measure_run(struct weights *weights, const struct cursor *cursor)
{
	size_t busy = (size_t)cursor_effective(cursor);
	size_t nominal = (size_t)cursor_nominal(cursor);

	while (weights->effective_ns.count <= busy)
		VECTOR_PUSH(&weights->effective_ns, 0);
	while (weights->nominal_ns.count <= nominal)
		VECTOR_PUSH(&weights->nominal_ns, 0);
	weights->effective_ns.items[busy] += cursor->duration_ns;
	weights->nominal_ns.items[nominal] += cursor->duration_ns;
	weights->wall_ns += cursor->duration_ns;
	weights->none_busy_ns += cursor_running(cursor) == 0 ? cursor->duration_ns : 0;
	weights->snapshots++;
	measure_parts(weights, cursor, (double)busy, (double)nominal);
	weights->square_duration_sum += (double)cursor->duration_ns * (double)cursor->duration_ns;
	parallelism_add(&weights->run,
			&(struct parallelism){cursor->duration_ns,
					      cursor->duration_ns * (double)busy,
					      cursor->duration_ns * (double)nominal});
}

void weights_measure(struct weights *weights, const struct view *view)
{
	const struct profile *profile = view->profile;
	struct pass pass = {
		.weights = weights,
		.waiters = xcalloc(profile->objects.count, sizeof(*pass.waiters)),
	};

	*weights = (struct weights){
		.profile = profile,
		.activities = xcalloc(profile->activities.count, sizeof(*weights->activities)),
		.thread_state_ns = xcalloc(profile->threads.count, sizeof(double[STATE_COUNT])),
		.objects = xcalloc(profile->objects.count, sizeof(*weights->objects)),
		.blame = INTERN_WITH(double),
	};
	cursor_open(&pass.cursor, view);
	chains_open(&pass.chains, &pass.cursor);
	while (cursor_next(&pass.cursor)) {
		measure_run(weights, &pass.cursor);
		measure_samples(&pass);
		measure_queues(&pass);
	}
	chains_close(&pass.chains);
	cursor_close(&pass.cursor);
	queues_free(&pass.queues);
	free(pass.waiters);
}

void weights_free(struct weights *weights)
{
	free(weights->effective_ns.items);
	free(weights->nominal_ns.items);
	free(weights->activities);
	free(weights->objects);
	free(weights->thread_state_ns);
	intern_clear(&weights->blame);
}

double activity_metric(const struct weights *weights, int32_t activity, enum metric metric)
{
	const struct activity *doing = &weights->profile->activities.items[activity];
	const struct activity_weight *weight = &weights->activities[activity];
	bool on_cpu = activity_has_cpu(doing);
	bool waits = !activity_runs(doing) && !activity_is_idle(weights->profile, doing);

	switch (metric) {
	case METRIC_CPU:
		return on_cpu ? weight->during.time_ns : 0;
	case METRIC_WAIT:
		return waits ? weight->during.time_ns : 0;
	case METRIC_BLAME:
		return weight->blame_ns;
	default:
		return weight->normalized_ns;
	}
}

const char *metric_name(enum metric metric)
{
	static const char *const names[] = {"normalized", "cpu", "wait", "blame"};

	return names[metric];
}
