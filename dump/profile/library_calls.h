/* What the library functions on a stack tell of an activity. */
#ifndef QPROF_DUMP_LIBRARY_CALLS_H
#define QPROF_DUMP_LIBRARY_CALLS_H

#include "dump/profile/profile.h"

/* Sets `futex_lock` in each futex that is waited for in the slow path of a lock. */
void profile_find_futex_locks(struct profile *profile);

/* Is it in the OpenMP runtime, starting or ending a parallel region? */
bool activity_forks_team(const struct profile *profile, const struct activity *activity);

#endif
