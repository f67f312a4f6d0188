/* Threads whose stack samples show a busy-wait that no wrapper knows of. */
#ifndef QPROF_SAMPLE_SPINNERS_H
#define QPROF_SAMPLE_SPINNERS_H

#include "dedicated/sample/recording.h"

/* Makes waiters of a snapshot's samples that have a spin class, and says whom they wait for. */
void spinners_settle(struct recording *recording, struct sample *samples, uint32_t count);

#endif
