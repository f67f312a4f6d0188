/* The stubs through which a module calls into others. They have no symbols. */
#ifndef QPROF_SYMBOLS_PLT_H
#define QPROF_SYMBOLS_PLT_H

#include "dedicated/symbols/symbol_table.h"

struct plt_entry {
	uint64_t start;
	const char *target; /* the symbol that it leads to, or NULL for the shared stubs */
};

/* Whether `address` is in a procedure linkage table. */
bool plt_find(struct elf_file *file, struct symbol_table *symbols, uint64_t address,
	      struct plt_entry *entry);

/* The symbol whose address the loader puts at `slot`, or NULL. */
const char *plt_slot_target(struct elf_file *file, struct symbol_table *symbols, uint64_t slot);

#endif
