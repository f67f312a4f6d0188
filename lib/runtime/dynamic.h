/*
 * Reads a loaded module's dynamic section. Unlike dlsym() this does not allocate, change dlerror()
 * or wait for a dlopen() whose constructors may in turn be waiting for the calling thread.
 */
#ifndef QPROF_RUNTIME_DYNAMIC_H
#define QPROF_RUNTIME_DYNAMIC_H

#include "lib/runtime/base.h"

#include <link.h>

#pragma GCC visibility push(hidden)

struct dynamic_module {
	const char *path;
	uint64_t bias;
	uint64_t start;
	uint64_t end;
	const ElfW(Dyn) * entries; /* or NULL */
};

struct dynamic_module dynamic_describe(const struct dl_phdr_info *info);

/* The module that holds `address`; all zeros if there is none. */
struct dynamic_module dynamic_module_at(uint64_t address);

static inline bool dynamic_contains(const struct dynamic_module *module, uint64_t address)
{
	return address >= module->start && address < module->end;
}

/* The default version of a function that the module defines, or NULL. */
void *dynamic_function(const struct dynamic_module *module, const char *name);

/* Whether the loader has bound one of `user`'s imports to `provider`. */
bool dynamic_is_bound_to(const struct dynamic_module *user, const struct dynamic_module *provider);

#pragma GCC visibility pop
#endif
