/* The kernel's totals per CPU, and the cgroup's throttling, over stretches of the run. */
#ifndef QPROF_SAMPLE_INTERVALS_H
#define QPROF_SAMPLE_INTERVALS_H

#include "dedicated/sample/recording.h"

/* Takes the readings that the first interval starts from. */
void intervals_start(struct recording *recording);

/* Accounts for the time up to recording->sampled_until_ns. */
void intervals_add(struct recording *recording);

#endif
