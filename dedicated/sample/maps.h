/* Finds the files that a process has mapped. */
#ifndef QPROF_SAMPLE_MAPS_H
#define QPROF_SAMPLE_MAPS_H

#include "dedicated/symbols/address_range.h"
#include "lib/common/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct file_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	char build_id[64];
	char path[PATH_MAX];
	char route[PATH_MAX]; /* by which the sampler can open it */
	bool is_deleted;
};

typedef VECTOR(struct address_range) range_list;

/* If it fails, `others` has the rest of the code that files are mapped to. */
bool maps_find_file(pid_t pid, uint64_t pc, struct file_mapping *mapping, range_list *others);

/* Where its runtime would list generated code, even from a container. The caller frees it. */
char *maps_perf_map_route(pid_t pid);

bool maps_has_memfd(pid_t pid, ino_t inode);

/* The memory map of a process. NULL sets errno. */
FILE *maps_open(pid_t pid);

#endif
