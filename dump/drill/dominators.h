/* The dominator tree of a directed graph. */
#ifndef QPROF_DUMP_DOMINATORS_H
#define QPROF_DUMP_DOMINATORS_H

#include "dump/profile/profile.h"

/*
 * For each node, the nearest other node that is on every path to it from `root`; none for the root
 * and for what it cannot reach. The caller frees it.
 */
int32_t *dominators_find(const index_list *successors, size_t count, int32_t root);

#endif
