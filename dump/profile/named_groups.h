/* Groups threads by their names, where one function starts threads of several kinds. */
#ifndef QPROF_DUMP_NAMED_GROUPS_H
#define QPROF_DUMP_NAMED_GROUPS_H

#include "dump/profile/profile.h"

/* Adds a group for each kind, and moves its threads there. */
void profile_group_by_names(struct profile *profile);

#endif
