/* Tells the sampler which files are loaded where, so that names survive a crash or dlclose. */
#ifndef QPROF_RUNTIME_MODULES_H
#define QPROF_RUNTIME_MODULES_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

typedef void modules_gone_fn(uint64_t start, uint64_t end, const void *argument);

/* Publishes the modules loaded since the last call. `on_gone`, or NULL, sees those unloaded. */
void modules_refresh(modules_gone_fn *on_gone, const void *argument);

uint64_t modules_hash_name(const char *name);

/* Whether `address` is in the code or static data of a module, which is then published. */
bool modules_contain(uint64_t address);

/* Makes sure that the module with this code is published. */
void modules_note_code(uint64_t pc);

/* Changes whenever a module may have been unloaded. */
uint32_t modules_unloads(void);

#pragma GCC visibility pop
#endif
