/* Tells who holds a lock of which only the waits are seen. */
#ifndef QPROF_MODEL_HOLDERS_H
#define QPROF_MODEL_HOLDERS_H

#include "dump/model/0-recognize/inspection.h"

/* Sets `awaited` in the waits for the object. `may_hold` is for each activity. */
void infer_holders(struct inspection *inspection, int32_t object, const bool *may_hold);

#endif
