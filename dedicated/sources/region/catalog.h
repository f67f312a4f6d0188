/* Turns the catalog's modules, classes and labels into the sampler's. */
#ifndef QPROF_SOURCES_REGION_CATALOG_H
#define QPROF_SOURCES_REGION_CATALOG_H

#include "dedicated/sources/region/reader.h"

/* Adds the modules that are new in the catalog to the address space. */
void catalog_scan(struct reader *reader);

/* Follows the region's growth and the modules that it lists, and returns to the present. */
void catalog_refresh(struct reader *reader);

/* From now on addresses mean what they did at `time_ns`. */
void catalog_look_at(struct reader *reader, uint64_t time_ns);

/* A private copy of an entry, with its strings terminated. */
bool catalog_read(const struct reader *reader, uint64_t id, enum entry_type type,
		  struct catalog_entry *entry);

/* The sampler's id for a class, or -1. */
int32_t catalog_class(struct reader *reader, uint32_t id);

/* The sampler's id for a stage, or STAGE_PAUSED; for an event, or -1. */
int32_t catalog_stage(struct reader *reader, uint32_t id);
int32_t catalog_event(struct reader *reader, uint32_t id);

#endif
