#include "dump/analysis/ranking.h"

#include "dump/analysis/chains.h"
#include "lib/common/intern.h"

#include <stdlib.h>
#include <string.h>

struct rank {
	double weight;
	size_t place;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left;
	const struct rank *b = right;

	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return a->place < b->place ? -1 : 1;
}

void rank_by(void *items, size_t count, size_t size, size_t offset)
{
	if (count < 2)
		return;
	char *copy = memcpy(xcalloc(count, size), items, count * size);
	struct rank *ranks = xcalloc(count, sizeof(*ranks));

	for (size_t i = 0; i < count; i++) {
		memcpy(&ranks[i].weight, copy + i * size + offset, sizeof(double));
		ranks[i].place = i;
	}
	qsort(ranks, count, sizeof(*ranks), compare_ranks);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * size, copy + ranks[i].place * size, size);
	free(ranks);
	free(copy);
}

void charges_add(charge_list *charges, const struct profile *profile, int32_t root, double time_ns)
{
	if (root < 0) {
		VECTOR_PUSH(charges, {root, PROFILE_NONE, time_ns});
		return;
	}
	int32_t location = activity_culprit(profile, &profile->activities.items[root]);

	VECTOR_PUSH(charges, {location_function(profile, location), location, time_ns});
}

/* The first charge of each function, or of each of its lines, takes in the later ones. */
static void merge_by(charge_list *charges, const struct profile *profile, bool by_line)
{
	struct intern seen = {0};
	size_t kept = 0;

	FOR_EACH (charge, charges) {
		int32_t key[] = {charge->function, 0};
		bool added;

		if (by_line && charge->location >= 0)
			key[1] = profile->locations.items[charge->location].line;
		int32_t id = intern_add(&seen, key, sizeof(key), &added);

		if (added)
			charges->items[kept++] = *charge;
		else
			charges->items[id].time_ns += charge->time_ns;
	}
	charges->count = kept;
	intern_clear(&seen);
	RANK_BY(charges, time_ns);
}

void charges_merge(charge_list *charges, const struct profile *profile)
{
	merge_by(charges, profile, true);
	merge_by(charges, profile, false);
}

const char *charge_name(const struct profile *profile, const struct charge *charge)
{
	return charge->function < 0 ? no_thread_name((enum no_thread)charge->function)
				    : function_name(profile, charge->function);
}
