/* Barriers that a program has made from a mutex and a condition. */
#ifndef QPROF_MODEL_MEETINGS_H
#define QPROF_MODEL_MEETINGS_H

#include "dump/profile/profile.h"

/* For each object, whether it is the condition of one. The caller frees it. */
bool *find_meetings(const struct profile *profile);

#endif
