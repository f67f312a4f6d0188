/* The names that a just-in-time compiler lists in /tmp/perf-PID.map. */
#ifndef QPROF_SYMBOLS_PERF_MAP_H
#define QPROF_SYMBOLS_PERF_MAP_H

#include "dedicated/symbols/address_range.h"

#include <stdbool.h>

struct perf_map;

bool is_perf_map(const char *path);

/* The file need not exist yet. */
struct perf_map *perf_map_open(const char *path);
void perf_map_close(struct perf_map *map);

bool perf_map_has_names(struct perf_map *map);

/* The newest name for `address`, valid until the next call; or NULL. Reads any new lines first. */
const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *start);

#endif
