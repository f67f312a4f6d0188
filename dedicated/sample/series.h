/* The snapshots of a run, in bounded memory. */
#ifndef QPROF_SAMPLE_SERIES_H
#define QPROF_SAMPLE_SERIES_H

#include "lib/common/intern.h"

#define MAX_SERIES_ROWS (1U << 19)
#define MAX_SERIES_SNAPSHOTS (1U << 16)
/* How much time before a trigger keeps its full resolution. */
#define SPARED_NS 1000000000ULL

struct series_row {
	uint16_t thread;
	int16_t cpu;
	int32_t activity;
	int32_t awaited; /* a thread set or an enum awaited */
};

struct series_snapshot {
	uint64_t duration_ns;
	uint32_t first_row;
	uint16_t row_count;
	int16_t stage;
};

struct series {
	VECTOR(struct series_snapshot) snapshots;
	VECTOR(struct series_row) rows; /* each snapshot's are sorted by thread */
	struct intern activities;
	struct intern thread_sets; /* sorted arrays of int32_t */
	uint64_t duration_ns;
	uint64_t quantum_ns;       /* thinning merges snapshots until they last this long */
	uint64_t spared_latest_ns; /* if more than SPARED_NS of the end is to be spared */
};

/* Sorts `rows`. */
void series_append(struct series *series, uint64_t duration_ns, int stage, struct series_row *rows,
		   size_t count);

/* Gives an outcome to the thread's AWAITED_NEVER rows in the last `lasted_ns` of the series. */
void series_resolve(struct series *series, int32_t thread, int32_t awaited, uint64_t lasted_ns);

/*
 * Thins the series if it is full, which renumbers its activities and thread sets. `triggers` are
 * ascending, on a clock that read `start_ns` when the series began.
 */
void series_bound(struct series *series, const uint64_t *triggers, size_t trigger_count,
		  uint64_t start_ns);

/* The same, until the series fills no more than this share of its limits. */
void series_thin(struct series *series, double share, const uint64_t *triggers,
		 size_t trigger_count, uint64_t start_ns);

/* Cuts or stretches the end. */
void series_set_duration(struct series *series, uint64_t duration_ns);

void series_copy(struct series *copy, const struct series *series);
void series_free(struct series *series);

#endif
