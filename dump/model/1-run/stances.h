/* Says how each thread of a snapshot stands to the progress of the run. */
#ifndef QPROF_MODEL_STANCES_H
#define QPROF_MODEL_STANCES_H

#include "dump/analysis/chains.h"
#include "dump/model/1-run/machine.h"
#include "dump/model/1-run/roles.h"
#include "dump/model/causes.h"

enum stance {
	/* Engaged: the thread has something to do, and this is what it takes. */
	STANCE_WORKING,
	STANCE_DELAYED,    /* by a sleep, I/O or other ranks */
	STANCE_STALLED,    /* ready, though the program leaves a CPU unused */
	STANCE_WAKING,     /* its wait for others is over, but it does not run yet */
	STANCE_LOCKED_OUT, /* by a lock, or by threads that take turns */
	STANCE_CROWDED,    /* the program's other threads, or its quota, leave it no CPU */
	/* Slack: the time would go if others were faster. */
	STANCE_EARLY,   /* it waits for its own crew */
	STANCE_STARVED, /* it waits for another crew */
	STANCE_IDLE,    /* it waits for the outside */
	STANCE_OFF,     /* it joins, dozes, or waits for work that never comes */
};

static inline bool is_engaged(enum stance stance)
{
	return stance < STANCE_EARLY;
}

/* A lock is an object, or else the function that waits: there is no wrapper to name it. */
static inline int32_t lock_in_function(const struct profile *profile, int32_t function)
{
	return (int32_t)profile->objects.count + 1 + function;
}

struct reading {
	int32_t crew;
	enum stance stance;
	enum cause cause; /* if a CPU is unused */
	int32_t lock;     /* the last in its chain of waits, or none */
	int32_t holder;   /* that lock's, or the awaited thread if it is locked out: a place among
			   * the samples, or an enum no_thread */
	int32_t supplier; /* the crew that it waits for, or none */
	bool dozes;
};

/* Is it in a wait that goes with a waste? A join is not, while the joined thread is there. */
bool sample_pays_for_waste(const struct cursor *cursor, const struct sample *sample);

/* A cursor that also reads each sample. */
struct stances {
	const struct survey *survey;
	const struct crews *crews;
	const struct roles *roles;
	struct cursor cursor;
	struct reading *readings; /* beside cursor.samples */
	bool oversubscribed;      /* more threads have work than there are CPUs, and some poll */
	bool cpus_taken;          /* the program has a thread on every CPU */
	bool awaits_outside;      /* some thread does */
	struct scheduler scheduler;
};

void stances_open(struct stances *stances, const struct survey *survey, const struct crews *crews,
		  const struct roles *roles, const struct load *load);
bool stances_next(struct stances *stances);
void stances_close(struct stances *stances);

#endif
