/* Sorting by weight, and adding up time by function. */
#ifndef QPROF_DUMP_RANKING_H
#define QPROF_DUMP_RANKING_H

#include "dump/profile/profile.h"

/* Sorts a VECTOR by a field of type double, largest first. Equal items keep their order. */
#define RANK_BY(vector, field)                                                                     \
	rank_by((vector)->items, (vector)->count, sizeof(*(vector)->items),                        \
		offsetof(__typeof__(*(vector)->items), field))

void rank_by(void *items, size_t count, size_t size, size_t offset);

/* part / whole, or 0 if there is no whole. */
static inline double share_of(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

/* Time that is charged to a function. */
struct charge {
	int32_t function; /* or an enum no_thread */
	int32_t location; /* or none */
	double time_ns;
};

typedef VECTOR(struct charge) charge_list;

/* `root` is an activity, whose innermost function of the program is charged, or a no_thread. */
void charges_add(charge_list *charges, const struct profile *profile, int32_t root, double time_ns);

/* Leaves one charge for each function, at its heaviest line, and the largest first. */
void charges_merge(charge_list *charges, const struct profile *profile);

const char *charge_name(const struct profile *profile, const struct charge *charge);

#endif
