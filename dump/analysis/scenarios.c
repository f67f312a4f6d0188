#include "dump/analysis/scenarios.h"

#include <stdlib.h>

struct scenarios scenarios_new(const struct profile *profile)
{
	struct scenarios scenarios = {
		.count = 1,
		.factors = xcalloc(profile->activities.count, sizeof(*scenarios.factors)),
		.spread = xcalloc(profile->threads.count, sizeof(*scenarios.spread)),
	};

	for (size_t i = 0; i < profile->activities.count; i++)
		scenarios.factors[i] = lanes_all(1);
	return scenarios;
}

void scenarios_free(struct scenarios *scenarios)
{
	free(scenarios->factors);
	free(scenarios->spread);
}
