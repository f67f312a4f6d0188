/* Describes modules, classes, origins and labels to the sampler, each once. Lock-free. */
#ifndef QPROF_RUNTIME_CATALOG_H
#define QPROF_RUNTIME_CATALOG_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/*
 * The id of the entry with this content, added if new; 0 if the catalog is full. `bytes` is a
 * multiple of 8. Threads that race may get two ids for one content, which the sampler merges.
 */
uint32_t catalog_intern(enum entry_type type, const void *content, size_t bytes);

/* The same for an entry that `hash` stands for, whose addresses are those of `layout`. */
uint32_t catalog_intern_as(uint64_t hash, enum entry_type type, const void *content, size_t bytes,
			   uint32_t layout);

/* The same, but always as the newest entry. */
uint32_t catalog_append(enum entry_type type, const void *content, size_t bytes, uint32_t layout);

uint32_t catalog_label(enum entry_type type, const char *label);

/* The entry with this id, which the program may have scribbled over. */
const struct catalog_entry *catalog_entry(uint32_t id);

/* In a forked child: copies the parent's entries to the new region, keeping their ids. */
bool catalog_inherit(void);

#pragma GCC visibility pop
#endif
