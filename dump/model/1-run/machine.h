/* What the machine left to the program: its quota, its threads' affinity and the other load. */
#ifndef QPROF_MODEL_MACHINE_H
#define QPROF_MODEL_MACHINE_H

#include "dump/profile/cursor.h"

/* The CPUs that affinity and quota allow; may be fractional. */
double usable_cpus(const struct profile *profile);

/* Is this much CPU time of other processes more than the error of its measurement? */
bool is_notable_load(const struct profile *profile, double other_ns, double wall_ns);

/* The kernel's totals over the time of a view. */
struct load {
	double overhead_ns, steal_ns;
	double other_ns; /* CPU time of other processes and interrupts */
	double periods, throttled_periods;
	double parts_throttled_ns; /* by quotas that are not the whole launch's */
	bool *crowded; /* for each interval: did other processes take a notable part of it? */
};

void load_measure(struct load *load, const struct view *view);
void load_free(struct load *load);

/* Follows a cursor, to say why a thread has no CPU. */
struct scheduler {
	const struct cursor *cursor;
	const struct load *load;
	/* Around this snapshot. A quota on only part of the launch stalls it as other load does. */
	bool throttled, crowded;
	size_t interval;
	bool any_binding;
	size_t *affinity_changes; /* for each thread, how many have happened */
	struct occupancy *cpus, *cpu_sets;
};

void scheduler_open(struct scheduler *scheduler, const struct cursor *cursor,
		    const struct load *load);
void scheduler_advance(struct scheduler *scheduler);
void scheduler_close(struct scheduler *scheduler);

/* Do the program's other threads fill the CPUs that this one is bound to, while others idle? */
bool scheduler_confines(struct scheduler *scheduler, const struct sample *sample);

#endif
