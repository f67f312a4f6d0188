/* Tells the sampler which files are loaded where, so that names survive a crash or dlclose. */
#ifndef QPROF_RUNTIME_MODULES_H
#define QPROF_RUNTIME_MODULES_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Publishes the modules loaded since the last call. */
void modules_refresh(void);

/* Whether `address` is in the code or static data of a published module. */
bool modules_contain(uint64_t address);

/* Makes sure that the module with this code is published. */
void modules_note_code(uint64_t pc);

/* Changes whenever a module may have been unloaded. */
uint32_t modules_unloads(void);

#pragma GCC visibility pop
#endif
