#include "dump/model/1-run/meetings.h"

#include "dump/model/thresholds.h"

#include <math.h>
#include <stdlib.h>

/* Each thread takes the mutex to arrive, and in every round exactly one of them does not wait. */
static bool are_rounds(double arrivals, double waits, double most_threads)
{
	double rounds = arrivals - waits;

	if (rounds < MANY_TURNS)
		return false;
	double threads = round(arrivals / rounds);

	return threads >= 2 && threads <= most_threads && fabs(arrivals / threads - rounds) < 1;
}

bool *find_meetings(const struct profile *profile)
{
	const struct object *objects = profile->objects.items;
	double *uses = xcalloc(profile->objects.count, sizeof(*uses));
	/* 1 + a mutex. A condition's wait takes its own again, at the same location. */
	int32_t *mutex_at = xcalloc(profile->locations.count, sizeof(*mutex_at));
	bool *meetings = xcalloc(profile->objects.count, sizeof(*meetings));

	FOR_EACH (stage, &profile->stages) {
		FOR_EACH (site, &stage->sites) {
			uses[site->object] += (double)site->acquisitions;
			if (objects[site->object].kind == KIND_MUTEX && site->location >= 0)
				mutex_at[site->location] = 1 + site->object;
		}
	}
	FOR_EACH (stage, &profile->stages) {
		FOR_EACH (site, &stage->sites) {
			if (objects[site->object].kind != KIND_CONDITION || site->location < 0 ||
			    !mutex_at[site->location])
				continue;
			double waits = uses[site->object];

			meetings[site->object] =
				are_rounds(uses[mutex_at[site->location] - 1] - waits, waits,
					   (double)profile->threads.count);
		}
	}
	free(uses);
	free(mutex_at);
	return meetings;
}
