/* Notices a deadlock among threads that are watched from outside, while they are recorded. */
#ifndef QPROF_SAMPLE_CYCLES_H
#define QPROF_SAMPLE_CYCLES_H

#include "dedicated/sample/recording.h"

/* Adds the threads of one cycle, each of which has long been waiting for the next. */
void cycles_find(const struct recording *recording, tid_list *cycle);

#endif
