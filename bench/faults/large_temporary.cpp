/* Each pass makes a vector so large that malloc maps it. Fixed: each thread keeps one. */
#include "bench/faults/brief_work.h"

#include <vector>

static const size_t cells = 5 << 20;

NOT_INLINED static void smooth_field(std::vector<uint64_t> &kept)
{
	std::vector<uint64_t> temporary;
	std::vector<uint64_t> &field = fixed ? kept : temporary;

	field.assign(cells, 1);
	for (uint64_t &cell : field)
		cell = mix(cell, 3);
}

static void *smooth_fields(void *unused)
{
	std::vector<uint64_t> kept;

	for (int pass = 0; pass < 16; pass++)
		smooth_field(kept);
	return unused;
}

static void run()
{
	team_run(cpus, smooth_fields);
}
