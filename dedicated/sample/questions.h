/* What a snapshot asks the kernel about each thread. Asking is most of what sampling costs. */
#ifndef QPROF_SAMPLE_QUESTIONS_H
#define QPROF_SAMPLE_QUESTIONS_H

#include "dedicated/sample/recording.h"

/* Call it with the lock, while the tasks may be read. */
void questions_plan(const struct recording *recording, struct snapshot *snapshot);

/* Call it without the lock. */
void questions_ask(struct snapshot *snapshot);

#endif
