/* The function and variable symbols of an ELF file, by address. */
#ifndef QPROF_SYMBOLS_SYMBOL_TABLE_H
#define QPROF_SYMBOLS_SYMBOL_TABLE_H

#include "dedicated/symbols/elf_file.h"
#include "lib/common/intern.h"

struct symbol {
	struct address_range range;
	const char *name;   /* as in the file: mangled, perhaps with a version */
	const char *source; /* the name of a static symbol's source file, one pointer for each */
	uint8_t binding;
	bool obsolete; /* a version that new programs cannot link to */
};

/* All zeros is an empty table. */
struct symbol_table {
	VECTOR(struct symbol) functions;
	VECTOR(struct symbol) variables;
	bool complete;         /* from .symtab, and so not only what is exported */
	struct intern by_name; /* source and name to an index in `functions`; built on demand */
	struct intern by_jump; /* the target of a last jump to an index, or -1; likewise */
	bool has_jumps;
};

/* Reads the fullest table of the two files, which must outlive it. */
void symbol_table_load(struct symbol_table *table, const struct elf_file *file,
		       const struct elf_file *debug);
void symbol_table_free(struct symbol_table *table);

/* These give the best known alias of the symbol that covers `address`, or NULL. */
const struct symbol *symbol_table_function(struct symbol_table *table, struct elf_file *file,
					   uint64_t address);
const struct symbol *symbol_table_variable(struct symbol_table *table, uint64_t address);

/* The function of this name that is static in `source`, or else global; or NULL. */
const struct symbol *symbol_table_named(struct symbol_table *table, const char *source,
					const char *name, size_t length);

/* The one function that does little but jump to `address`, as exported ones may; or NULL. */
const struct symbol *symbol_table_entrance(struct symbol_table *table, const struct elf_file *file,
					   uint64_t address);

/* The function that a clone was made from; NULL if none is left; any other symbol itself. */
const struct symbol *symbol_table_original(struct symbol_table *table, const struct symbol *symbol);

#endif
