/* Waiting and holding, by class of object. */
#ifndef QPROF_DUMP_OBJECTS_H
#define QPROF_DUMP_OBJECTS_H

#include "dump/analysis/ranking.h"
#include "dump/analysis/weights.h"

struct site_row {
	int32_t location; /* or none */
	double acquisitions, contended, wait_ns;
};

struct instance_row {
	const char *name;
	double contended, wait_ns;
};

struct object_row {
	int32_t object;
	bool exact; /* if not, the counts are NAN and wait_ns comes from the snapshots */
	double acquisitions, contended, longest_ns, unlock_ns;
	double wait_ns, sampled_wait_ns;
	double state_ns[STATE_COUNT]; /* splits wait_ns in sampled shares */
	double wait_counts[WAIT_BUCKETS];
	struct parallelism held; /* `time_ns` sums over the holders */
	double normalized_ns;    /* while held */
	double lost_ns;          /* in the ledger */
	charge_list blame;       /* splits wait_ns in sampled shares */
	VECTOR(struct site_row) sites;
	VECTOR(struct instance_row) instances;
};

struct object_table {
	struct object_row *rows; /* one for each object of the profile */
	index_list ranked;       /* those that are selected and were used */
};

void objects_tabulate(struct object_table *table, const struct view *view,
		      const struct weights *weights);

/* Fills `ranked`, once the ledger has filled in lost_ns. */
void objects_rank(struct object_table *table, const struct view *view);
void objects_free(struct object_table *table, const struct profile *profile);

/* Where a bucket of waiting times, or of queue lengths, ends; INFINITY for the last. */
double wait_bucket_end_ns(int bucket);
double queue_bucket_end(int bucket);

#endif
