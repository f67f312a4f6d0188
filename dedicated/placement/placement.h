/* Chooses the CPUs that the sampler runs on. */
#ifndef QPROF_PLACEMENT_PLACEMENT_H
#define QPROF_PLACEMENT_PLACEMENT_H

#include <hwloc.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

struct placement {
	hwloc_topology_t topology;
	hwloc_bitmap_t program;  /* CPUs of the launch's allocation that the program may use */
	hwloc_bitmap_t reserved; /* the rest of it: whole cores taken by --dedicate */
};

struct cpu_position {
	int core; /* unique in the machine */
	int package;
	int numa;
};

/* `synthetic` is an hwloc description, or NULL for this machine. Returns 0 or -errno. */
int placement_init(struct placement *placement, const char *synthetic,
		   hwloc_const_bitmap_t allocation);
/* For this machine and this process's affinity. Says why if it fails. */
bool placement_init_here(struct placement *placement);
/* Likewise, for the CPUs in `mask`, which has MAX_CPUS bits. */
bool placement_init_for(struct placement *placement, const cpu_set_t *mask);
void placement_destroy(struct placement *placement);

/*
 * Moves up to `cores` whole cores, at most half of them, from `program` to `reserved`. Stores one
 * CPU of each in `cpus` and returns how many.
 */
int placement_reserve(struct placement *placement, int cores, int *cpus);

/*
 * A CPU of `program` on a core none of whose hardware threads is in `used`, or -1. It keeps to
 * `current` (or -1) for as long as that qualifies.
 */
int placement_free_cpu(const struct placement *placement, hwloc_const_bitmap_t used, int current);

bool placement_position(const struct placement *placement, int cpu, struct cpu_position *position);

/* The nominal speed of a CPU against that of the fastest kind, from 1 to 100. */
int placement_speed_percent(const struct placement *placement, int cpu);

/* The processor's name, or "". */
const char *placement_model(const struct placement *placement);

#endif
