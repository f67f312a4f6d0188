/* What a profile can claim for itself, given what its recording lost. */
#ifndef QPROF_DUMP_TRUST_H
#define QPROF_DUMP_TRUST_H

#include "dump/profile/profile.h"

/* Whether every call, acquisition and wait was counted. */
bool profile_counts_are_whole(const struct profile *profile);

/* Whether nothing went unseen, no stack was cut and nothing was merged at a limit. */
bool profile_dropped_nothing(const struct profile *profile);

#endif
