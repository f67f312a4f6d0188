/*
 * Boils a view's snapshots down to figures for each activity. Trees, tables and exports then walk
 * the activities, with stack_of_activity(), and never the snapshots.
 */
#ifndef QPROF_DUMP_WEIGHTS_H
#define QPROF_DUMP_WEIGHTS_H

#include "dump/analysis/chains.h"
#include "lib/common/intern.h"

enum metric {
	METRIC_NORMALIZED, /* each interval divided among the threads busy or wasting in it */
	METRIC_CPU,        /* busy, wasting and spinning */
	METRIC_WAIT,       /* not busy, apart from idle OpenMP workers and joins */
	METRIC_BLAME,      /* such waiting for an object, charged to the root of its chain */
	METRIC_COUNT,
};

/* How many threads were busy, against the CPUs. */
enum level {
	LEVEL_SERIAL, /* one */
	LEVEL_LOW,    /* up to half */
	LEVEL_HIGH,   /* over half */
	LEVEL_FULL,   /* all */
	LEVEL_COUNT,
};

/* Parallelism over some time: divide the sums by `time_ns` for the means. */
struct parallelism {
	double time_ns, effective_sum, nominal_sum;
};

/* Of selected samples only. */
struct activity_weight {
	struct parallelism during;  /* `time_ns` sums over threads */
	struct parallelism running; /* weighted by normalized time */
	double normalized_ns, blame_ns;
	double level_ns[LEVEL_COUNT]; /* splits normalized_ns */
};

/* Queues of 1, 2, up to 4, up to 8... waiters; the last has no end. */
#define QUEUE_BUCKETS 12

/* Of the wall time during which an object had selected waiters. */
struct object_weight {
	struct parallelism waited;
	double queue_ns[QUEUE_BUCKETS];
};

/* A key of weights.blame, whose values are waiting times, as doubles. */
struct blame_key {
	int32_t object;
	int32_t root; /* an activity, or an enum no_thread */
};

/* The view's time is also split into this many equal parts. */
#define TIME_PARTS 20

struct weights {
	const struct profile *profile;
	double wall_ns, none_busy_ns;
	size_t snapshots;
	double square_duration_sum; /* of the snapshots, in ns² */
	struct parallelism run;
	struct parallelism parts[TIME_PARTS];
	/* Wall time with 0, 1, 2... threads busy, and with that many nominally running. */
	VECTOR(double) effective_ns, nominal_ns;
	struct activity_weight *activities;
	struct object_weight *objects;
	double (*thread_state_ns)[STATE_COUNT];
	struct intern blame;
};

void weights_measure(struct weights *weights, const struct view *view);
void weights_free(struct weights *weights);

/* In nanoseconds; 0 for an activity that the view leaves out. */
double activity_metric(const struct weights *weights, int32_t activity, enum metric metric);

/* The moment at which a part begins; TIME_PARTS gives the end of the last. */
double part_start_ns(const struct view *view, int part);

/* "normalized", "cpu", "wait" or "blame". */
const char *metric_name(enum metric metric);

void parallelism_observe(struct parallelism *sum, const struct cursor *cursor);
void parallelism_add(struct parallelism *sum, const struct parallelism *part);

/* NAN if there was no such time. */
double mean_effective(const struct parallelism *parallelism);
double mean_nominal(const struct parallelism *parallelism);

#endif
