/* Owns a binary's functions, and decides which are one and the same. */
#ifndef QPROF_SYMBOLS_FUNCTION_TABLE_H
#define QPROF_SYMBOLS_FUNCTION_TABLE_H

#include "dedicated/symbols/binary.h"
#include "lib/common/intern.h"

struct function {
	struct source_function source; /* first, so that one pointer serves for both */
	char *plain_name;
	const char *host_symbol; /* of the function around an OpenMP body, if DWARF tells */
	char *own_file;          /* source.file, where no debug information holds it */
	char *outlined_names[2]; /* as a region and as a task: a name once given out stays valid */
};

/* Functions with equal keys are one. Unused members are zero. */
struct function_key {
	const char *name;  /* in full: a readable name may be that of several */
	const void *place; /* a source file or DWARF entry, compared as a pointer */
	uint64_t number;   /* a line or an address */
};

struct function_table {
	struct intern by_key;
	struct intern by_die; /* saves making the key again */
};

void function_table_init(struct function_table *table);
void function_table_free(struct function_table *table);

/* The function with that key. A new one has no `plain_name`, and awaits function_define(). */
struct function *function_table_get(struct function_table *table, struct function_key key);

/* Takes over `name`, which was allocated. */
void function_define(struct function *function, char *name, enum function_role role);

/* Renames it `solve: omp parallel (solver.c:120)`, or the same for a task. */
void function_set_outlined(struct function *function, enum function_role role);

#endif
