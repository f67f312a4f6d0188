/* Works out, for one snapshot, which threads would use the CPUs that are not busy, and why not. */
#ifndef QPROF_DUMP_CLAIMS_H
#define QPROF_DUMP_CLAIMS_H

#include "dump/analysis/corrections.h"
#include "dump/analysis/machine.h"

/* Causes with a lower turn claim CPUs first. */
#define CAUSES(X)                                                                                  \
	X(CAUSE_OVERSUBSCRIPTION, "oversubscription", 0, "more threads than CPUs")                 \
	X(CAUSE_BINDING, "binding", 0, "threads bound to too few CPUs")                            \
	X(CAUSE_NO_CPU, "no_cpu", 0, "ready, but given no CPU")                                    \
	X(CAUSE_CONTENTION, "contention", 1, "waiting for locks")                                  \
	X(CAUSE_IMBALANCE, "imbalance", 2, "waiting at barriers")                                  \
	X(CAUSE_STARVATION, "starvation", 3, "waiting for work from another thread")               \
	X(CAUSE_IO, "io", 4, "waiting for I/O")                                                    \
	X(CAUSE_SLEEP, "sleep", 4, "sleeping")                                                     \
	X(CAUSE_IDLE, "idle", 5, "waiting for outside requests")                                   \
	X(CAUSE_SERIAL, "serial", 6, "only one thread has work")                                   \
	X(CAUSE_TOO_FEW_THREADS, "too_few_threads", 6, "fewer threads at work than CPUs")          \
	X(CAUSE_OVERHEAD, "overhead", 7, "qprof's own")                                            \
	X(CAUSE_STEAL, "steal", 7, "taken by the hypervisor")                                      \
	X(CAUSE_UNEXPLAINED, "unexplained", 7, "start-up, exit and sampling error")

#define TURN_COUNT 8

enum cause {
	CAUSES(PROFILE_ENUMERATOR) CAUSE_COUNT
};

const char *cause_name(enum cause cause);
const char *cause_meaning(enum cause cause);
int cause_turn(enum cause cause);

/* The cause of a wait that is not for an object; CAUSE_COUNT for any other activity. */
enum cause cause_in_kernel(const struct activity *activity);

/* The `detail` of CAUSE_NO_CPU while the cgroup was being throttled. */
#define DETAIL_QUOTA 1

/* The `detail` of a wait for an object that could never have ended. */
#define DETAIL_STUCK 1

/* What claims are added up by. */
struct fault {
	enum cause cause;
	int32_t object; /* or none */
	int32_t detail; /* the function that waits, a serial activity, a DETAIL_, or none */
};

struct claim {
	struct fault fault;
	double threads;
	int32_t root_thread;   /* or an enum no_thread */
	int32_t root_activity; /* likewise */
	bool reportable;       /* selected, and something that a fix could win back */
	bool among_peers;      /* the root and the waiter take turns at the same code */
	bool chained;          /* the waiter itself waits for another object than the fault's */
};

struct claimer {
	const struct weights *weights;
	const struct corrections *corrections;
	struct cursor cursor;
	VECTOR(struct claim) claims; /* no more than one CPU for each thread */
	double progressing;          /* threads that are busy, or in a sleep or I/O that matters */
	double ready;                /* threads that claim CAUSE_NO_CPU for themselves */
	bool only_requests;          /* nothing is going on but waiting for the outside */
	int32_t spinners;            /* threads that poll, on a CPU or ready to */
	int64_t crowded_until_ns;    /* more threads than CPUs want to run, and some of them poll */
	int32_t busy_process;        /* the only one with busy threads; else none */
	double server_work_ns;       /* the most that a thread seen waiting for requests works */
	struct scheduler scheduler;
	struct chains chains;
	struct queues queues;
	struct claimant *threads;
	size_t *group_busy_in; /* for each group, the last snapshot in which a member was busy */
};

/* A cursor that also fills in the claims of each snapshot. */
void claimer_open(struct claimer *claimer, const struct view *view, const struct weights *weights,
		  const struct corrections *corrections, const struct load *load);
bool claimer_next(struct claimer *claimer);
void claimer_close(struct claimer *claimer);

#endif
