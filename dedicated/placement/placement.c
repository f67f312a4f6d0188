#include "dedicated/placement/placement.h"

#include "lib/common/memory.h"
#include "lib/contract/session.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>

/* Returns what it was, for restore_variable(). */
static char *replace_variable(const char *name, const char *value)
{
	const char *setting = getenv(name);
	char *saved = setting ? xstrdup(setting) : NULL;

	setenv(name, value, 1);
	return saved;
}

static void restore_variable(const char *name, char *saved)
{
	if (saved)
		setenv(name, saved, 1);
	else
		unsetenv(name);
	free(saved);
}

static int load_topology(hwloc_topology_t topology, const char *synthetic)
{
	unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;

#if HWLOC_API_VERSION >= 0x20800
	flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS;
#endif
	hwloc_topology_set_flags(topology, flags);
	/* This back end would bind the caller to each CPU in turn. */
	hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
	hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
	/* Groups carry the NUMA nodes that are smaller than a package. */
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
	if (synthetic && hwloc_topology_set_synthetic(topology, synthetic) != 0)
		return -EINVAL;
	if (hwloc_topology_load(topology) != 0)
		return errno ? -errno : -EINVAL;
	return 0;
}

/*
 * hwloc's plug-ins pull in OpenCL, X11 and libxml2, and it complains of a sandbox's bare /sys. Only
 * the environment turns those off. It is put back for the program to inherit, so this must run
 * before there are other threads.
 */
static int load_quietly(hwloc_topology_t *topology, const char *synthetic)
{
	char *plugins = replace_variable("HWLOC_PLUGINS_PATH", "");
	char *errors = replace_variable("HWLOC_HIDE_ERRORS", "2");
	int error =
		hwloc_topology_init(topology) == 0 ? load_topology(*topology, synthetic) : -ENOMEM;

	restore_variable("HWLOC_HIDE_ERRORS", errors);
	restore_variable("HWLOC_PLUGINS_PATH", plugins);
	return error;
}

int placement_init(struct placement *placement, const char *synthetic,
		   hwloc_const_bitmap_t allocation)
{
	*placement = (struct placement){0};
	int error = load_quietly(&placement->topology, synthetic);

	if (!error) {
		placement->program = hwloc_bitmap_dup(allocation);
		placement->reserved = hwloc_bitmap_alloc();
		if (!placement->program || !placement->reserved)
			error = -ENOMEM;
	}
	if (error)
		placement_destroy(placement);
	return error;
}

void placement_destroy(struct placement *placement)
{
	if (placement->topology)
		hwloc_topology_destroy(placement->topology);
	hwloc_bitmap_free(placement->program);
	hwloc_bitmap_free(placement->reserved);
	*placement = (struct placement){0};
}

/* Where the system tells of no cores, each CPU stands for one. */
static int core_depth(const struct placement *placement)
{
	return hwloc_get_type_or_below_depth(placement->topology, HWLOC_OBJ_CORE);
}

/* Searches start from the last core, as programs that bind their threads start from the first. */
static hwloc_obj_t last_core(const struct placement *placement)
{
	int depth = core_depth(placement);

	return hwloc_get_obj_by_depth(placement->topology, depth,
				      hwloc_get_nbobjs_by_depth(placement->topology, depth) - 1);
}

static hwloc_obj_t core_of(const struct placement *placement, int cpu)
{
	hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(placement->topology, cpu);
	int depth = core_depth(placement);

	while (object && object->depth > depth)
		object = object->parent;
	return object;
}

static int first_cpu_among(hwloc_obj_t core, hwloc_const_bitmap_t cpus)
{
	int cpu = hwloc_bitmap_first(core->cpuset);

	while (cpu >= 0 && !hwloc_bitmap_isset(cpus, cpu))
		cpu = hwloc_bitmap_next(core->cpuset, cpu);
	return cpu;
}

static int count_cores(const struct placement *placement, hwloc_const_bitmap_t cpus)
{
	int count = 0;

	for (hwloc_obj_t core = last_core(placement); core; core = core->prev_cousin)
		count += hwloc_bitmap_intersects(core->cpuset, cpus);
	return count;
}

int placement_reserve(struct placement *placement, int cores, int *cpus)
{
	int before = count_cores(placement, placement->reserved);
	int limit = (count_cores(placement, placement->program) + before) / 2 - before;
	int taken = 0;

	for (hwloc_obj_t core = last_core(placement); core && taken < cores && taken < limit;
	     core = core->prev_cousin) {
		int cpu = first_cpu_among(core, placement->program);

		if (cpu < 0)
			continue;
		cpus[taken++] = cpu;
		for (; cpu >= 0; cpu = first_cpu_among(core, placement->program)) {
			hwloc_bitmap_clr(placement->program, cpu);
			hwloc_bitmap_set(placement->reserved, cpu);
		}
	}
	return taken;
}

int placement_free_cpu(const struct placement *placement, hwloc_const_bitmap_t used, int current)
{
	if (current >= 0 && hwloc_bitmap_isset(placement->program, current)) {
		hwloc_obj_t core = core_of(placement, current);

		if (core && !hwloc_bitmap_intersects(core->cpuset, used))
			return current;
	}
	for (hwloc_obj_t core = last_core(placement); core; core = core->prev_cousin) {
		if (hwloc_bitmap_intersects(core->cpuset, placement->program) &&
		    !hwloc_bitmap_intersects(core->cpuset, used))
			return first_cpu_among(core, placement->program);
	}
	return -1;
}

bool placement_position(const struct placement *placement, int cpu, struct cpu_position *position)
{
	hwloc_obj_t core = cpu >= 0 ? core_of(placement, cpu) : NULL;

	if (!core)
		return false;
	hwloc_obj_t package =
		hwloc_get_ancestor_obj_by_type(placement->topology, HWLOC_OBJ_PACKAGE, core);

	*position = (struct cpu_position){
		.core = (int)core->logical_index,
		.package = package ? (int)package->logical_index : 0,
		.numa = hwloc_bitmap_iszero(core->nodeset) ? 0 : hwloc_bitmap_first(core->nodeset),
	};
	return true;
}

const char *placement_model(const struct placement *placement)
{
	for (hwloc_obj_t object = last_core(placement); object; object = object->parent) {
		const char *model = hwloc_obj_get_info_by_name(object, "CPUModel");

		if (model)
			return model;
	}
	return "";
}

bool placement_init_here(struct placement *placement)
{
	cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(mask), mask) == 0)
		return placement_init_for(placement, mask);
	warn("cannot read the machine's topology");
	return false;
}

bool placement_init_for(struct placement *placement, const cpu_set_t *mask)
{
	hwloc_bitmap_t allocation = hwloc_bitmap_alloc();

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (CPU_ISSET_S(cpu, CPU_ALLOC_SIZE(MAX_CPUS), mask))
			hwloc_bitmap_set(allocation, cpu);
	}

	int error = placement_init(placement, NULL, allocation);

	hwloc_bitmap_free(allocation);
	if (error)
		warnx("cannot read the machine's topology: %s", strerror(-error));
	return !error;
}
