/*
 * The programs and libraries that are loaded. Reading takes no lock: the loader's may be held by a
 * thread that waits for the reader or, in a forked child, by one that is no longer there.
 */
#ifndef QPROF_RUNTIME_MODULES_H
#define QPROF_RUNTIME_MODULES_H

#include "lib/runtime/dynamic.h"

#pragma GCC visibility push(hidden)

struct module {
	struct dynamic_module elf;
	const struct link_map *node; /* only compared: it may have been freed */
	uint64_t identity;           /* of its place, name and build */
	const ElfW(Ehdr) * header;
	uint64_t header_hash;
	uint32_t load_number; /* the same for those that came together; 1 at start-up */
	uint32_t seen_in_pass;
	bool is_permanent;
	bool is_successor; /* it may lie where another was */
	bool is_published;
	uint8_t libraries;        /* see provider.c */
	uint8_t global_libraries; /* likewise */
	struct module *next_free;
};

/*
 * Follows the loader's list, which must stand still. `newcomer` is an address in a module that has
 * just been loaded, or 0. Returns the load number of the modules that it added, or 0.
 */
uint32_t modules_update(uint64_t newcomer);

/* If set, it is told the addresses of each module that may lie where another was. */
extern void (*modules_on_successor)(uint64_t start, uint64_t end);

/* Tells a new region of the modules that were loaded before it was there. */
void modules_publish(void);

/* Tells a new region the layout in force. */
void modules_publish_layout(void);

/* Changes whenever modules are added. 0 before the first update. */
uint32_t modules_load_number(void);

/* In order of address, then NULL. One may have been unloaded since the last update. */
struct module *modules_at(uint32_t index);
bool module_is_loaded(const struct module *module);

/* The loaded module whose code or static data has `address`, or NULL. */
struct module *modules_find(uint64_t address);

static inline bool modules_contain(uint64_t address)
{
	return modules_find(address);
}

/* The layout in force: see lib/contract/catalog.h. */
uint32_t modules_layout(void);

/* Whether `address` may mean different things in different layouts. */
bool modules_reused(uint64_t address);

#pragma GCC visibility pop
#endif
