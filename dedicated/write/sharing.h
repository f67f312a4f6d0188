/* Names the cache lines that threads were seen to share. */
#ifndef QPROF_WRITE_SHARING_H
#define QPROF_WRITE_SHARING_H

#include "dedicated/write/writer.h"

/* Writes `wastes`. Returns the index there of each sharing site, or -1; the caller frees that. */
int32_t *write_sharing(struct writer *writer);

#endif
