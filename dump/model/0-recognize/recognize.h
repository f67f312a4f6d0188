/* Reads the stacks and counts for what no wrapper says: hidden locks, and work that is waste. */
#ifndef QPROF_MODEL_RECOGNIZE_H
#define QPROF_MODEL_RECOGNIZE_H

#include "dump/profile/profile.h"

/* Adds objects and wastes, and gives them their activities. Call it before opening a view. */
void profile_recognize(struct profile *profile);

#endif
