/*
 * Finds threads that take alternate elements of an array. They share every line of it, but it may
 * have too many for two samples ever to meet on one.
 */
#ifndef QPROF_SAMPLE_SWEEPS_H
#define QPROF_SAMPLE_SWEEPS_H

#include "dedicated/sample/inspection.h"

#define SWEEP_MARKS 256
#define SWEEPS_PER_THREAD 4

struct sweep_mark {
	code_t instruction;
	uint64_t address, time_ns;
	int32_t process, thread;
};

/* The latest writes of all threads. All zeros is an empty log. */
struct sweep_log {
	struct sweep_mark marks[SWEEP_MARKS];
	unsigned count;
};

/* One thread's writes at one instruction. */
struct sweep {
	struct sweep_mark last;
	uint64_t stride_bytes; /* that all the distances between them are multiples of */
	unsigned count, witnessed_at;
};

enum sweep_sign {
	SWEEP_NONE,
	SWEEP_LIKELY,  /* it follows a witness */
	SWEEP_WITNESS, /* it lies among another thread's writes, which fill its gaps */
};

/* Takes each write, with its touch's `written`. */
enum sweep_sign sweeps_note(struct sweep_log *log, struct sweep own[SWEEPS_PER_THREAD],
			    struct sweep_mark mark, uint64_t written);

#endif
