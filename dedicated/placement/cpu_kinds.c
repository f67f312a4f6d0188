/* Performance and efficiency cores, by hwloc's CPU kinds. It has had them since release 2.4. */
#include "dedicated/placement/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if HWLOC_API_VERSION >= 0x20400

/* Cores of one design differ by less: some may boost a little higher than the others. */
#define LEAST_DIFFERENCE 0.1

/* 0 if the kind does not have it. */
static double figure_of(hwloc_topology_t topology, int kind, const char *name)
{
	struct hwloc_info_s *infos = NULL;
	unsigned count = 0;

	hwloc_cpukinds_get_info(topology, kind, NULL, NULL, &count, &infos, 0);
	for (unsigned i = 0; i < count; i++) {
		if (strcmp(infos[i].name, name) == 0)
			return strtod(infos[i].value, NULL);
	}
	return 0;
}

static double share_of_highest(hwloc_topology_t topology, int kind, const char *name)
{
	double own = figure_of(topology, kind, name);
	double highest = own;

	for (int other = 0; other < hwloc_cpukinds_get_nr(topology, 0); other++)
		highest = fmax(highest, figure_of(topology, other, name));
	return own > 0 ? own / highest : 1;
}

int placement_speed_percent(const struct placement *placement, int cpu)
{
	hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(placement->topology, cpu);
	int kind =
		thread ? hwloc_cpukinds_get_by_cpuset(placement->topology, thread->cpuset, 0) : -1;

	if (kind < 0)
		return 100;

	/* The kernel's capacity allows for the design too, but on x86 it is often the same for all.
	 */
	double share = share_of_highest(placement->topology, kind, "LinuxCapacity");

	if (share == 1)
		share = share_of_highest(placement->topology, kind, "FrequencyMaxMHz");
	return share > 1 - LEAST_DIFFERENCE ? 100 : (int)ceil(100 * share);
}

#else

int placement_speed_percent(const struct placement *placement, int cpu)
{
	(void)placement, (void)cpu;
	return 100;
}

#endif
