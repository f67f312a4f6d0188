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
	const ElfW(Phdr) * segments;
	uint32_t segment_count;
	const ElfW(Dyn) * entries; /* or NULL */
};

struct dynamic_module dynamic_describe(const struct dl_phdr_info *info);

/* The first segment of this type, or the loaded one that holds `address`; or NULL. */
const ElfW(Phdr) * dynamic_segment(const struct dynamic_module *module, uint32_t type);
const ElfW(Phdr) * dynamic_segment_at(const struct dynamic_module *module, uint64_t address);

/* NULL if it has none. */
const uint8_t *dynamic_build_id(const struct dynamic_module *module, size_t *bytes);

static inline bool dynamic_contains(const struct dynamic_module *module, uint64_t address)
{
	return address >= module->start && address < module->end;
}

/* The default version of a function that the module defines, or NULL. */
void *dynamic_function(const struct dynamic_module *module, const char *name);

/* Whether the module imports or exports this name. */
bool dynamic_mentions(const struct dynamic_module *module, const char *name);

/* Whether the loader has bound one of `user`'s imports to `provider`. */
bool dynamic_is_bound_to(const struct dynamic_module *user, const struct dynamic_module *provider);

/* Whether `user` names `provider` among the libraries that it needs. */
bool dynamic_needs(const struct dynamic_module *user, const struct dynamic_module *provider);

/* Sees each relocation that refers to a symbol. */
typedef void import_visitor(const struct dynamic_module *module, void **place, uint32_t type,
			    const char *name);
void dynamic_visit_imports(const struct dynamic_module *module, import_visitor *visit);

#pragma GCC visibility pop
#endif
