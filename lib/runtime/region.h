/* This process's side of the shared region. */
#ifndef QPROF_RUNTIME_REGION_H
#define QPROF_RUNTIME_REGION_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* NULL while the process is not being profiled. */
extern struct region_header *region;

/* Sets `region` and returns its descriptor, or -errno. The caller closes it. */
int region_create(const char *name);

/* Whether the caller is the region's process, and not a vfork child that shares its memory. */
bool region_is_own(void);

/* Zeroed shared memory that is never freed, or NULL. Safe in a signal handler. */
void *region_allocate(size_t bytes, uint32_t *page);

/* In a forked child: forgets the parent's region, which stays readable until it is released. */
void region_abandon(void);
void region_release_abandoned(void);

void region_count_loss(enum runtime_loss loss);

#pragma GCC visibility pop
#endif
