/* The causes of lost time. */
#ifndef QPROF_MODEL_CAUSES_H
#define QPROF_MODEL_CAUSES_H

#include "lib/contract/profile.h"

/* Threads claim unused CPUs in the order of their causes' turns. */
#define CAUSES(X)                                                                                  \
	X(CAUSE_OVERSUBSCRIPTION, "oversubscription", 0, "more threads than CPUs")                 \
	X(CAUSE_BINDING, "binding", 0, "threads bound to too few CPUs")                            \
	X(CAUSE_NO_CPU, "no_cpu", 0, "ready, but given no CPU")                                    \
	X(CAUSE_CONTENTION, "contention", 1, "waiting for locks")                                  \
	X(CAUSE_IMBALANCE, "imbalance", 2, "waiting for peers that have more to do")               \
	X(CAUSE_STARVATION, "starvation", 3, "waiting for work from another thread")               \
	X(CAUSE_IO, "io", 4, "waiting for I/O")                                                    \
	X(CAUSE_SLEEP, "sleep", 4, "sleeping")                                                     \
	X(CAUSE_IDLE, "idle", 5, "waiting for outside requests")                                   \
	X(CAUSE_SERIAL, "serial", 6, "only one thread has work")                                   \
	X(CAUSE_TOO_FEW_THREADS, "too_few_threads", 6, "fewer threads at work than CPUs")          \
	X(CAUSE_FALSE_SHARING, "false_sharing", 6, "threads' own data shares a cache line")        \
	X(CAUSE_TRUE_SHARING, "true_sharing", 6, "threads write the same variable")                \
	X(CAUSE_GRANULARITY, "granularity", 6, "handing out pieces of work that are too small")    \
	X(CAUSE_PAGING, "paging", 6, "page faults, mapping and unmapping")                         \
	X(CAUSE_OVERHEAD, "overhead", 6, "qprof's own")                                            \
	X(CAUSE_STEAL, "steal", 6, "taken by the hypervisor")                                      \
	X(CAUSE_UNEXPLAINED, "unexplained", 6, "start-up, exit and sampling error")

#define TURN_COUNT 7

enum cause {
	CAUSES(PROFILE_ENUMERATOR) CAUSE_COUNT,
	NO_CAUSE = CAUSE_COUNT,
};

const char *cause_name(enum cause cause);
const char *cause_meaning(enum cause cause);
int cause_turn(enum cause cause);
enum cause cause_of_waste(enum waste_kind kind);

#endif
