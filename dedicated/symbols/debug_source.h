/* What DWARF entries say about the source: names, files and lines. */
#ifndef QPROF_SYMBOLS_DEBUG_SOURCE_H
#define QPROF_SYMBOLS_DEBUG_SOURCE_H

#include "dedicated/symbols/debug_index.h"

struct source_line {
	const char *file; /* or NULL. Equal paths are one pointer */
	int line;
};

struct debug_source {
	struct intern paths;    /* a path to its one lasting copy */
	struct intern spelled;  /* libdw's string to the same */
	struct intern children; /* an entry to the list of its children: DWARF has no way up */
};

void debug_source_init(struct debug_source *source);
void debug_source_free(struct debug_source *source);

/* The entry that `attribute` refers to. `target` may be `die`. */
bool die_reference(Dwarf_Die *die, int attribute, Dwarf_Die *target);
bool die_number(Dwarf_Die *die, int attribute, Dwarf_Word *value);
int die_language(Dwarf_Die *die);

/* The entry that inlined copies and clones of a function have in common. */
Dwarf_Die die_origin(Dwarf_Die *die);

/* The linkage name, or else the plain one, or else "". */
const char *die_symbol(Dwarf_Die *die);

/* The namespace, type or function in which `die` was declared. `scope` may be `die`. */
bool die_scope(struct debug_source *source, Dwarf_Die *die, Dwarf_Die *scope);

/* The name with its scopes, to be freed; or NULL. */
char *die_qualified_name(struct debug_source *source, Dwarf_Die *die);

struct source_line die_definition(struct debug_source *source, Dwarf_Die *die);
struct source_line die_call_site(struct debug_source *source, Dwarf_Die *inlined);

/* The line of an instruction, and the line that opens the function at `entry`. */
struct source_line unit_line(struct debug_source *source, Dwarf_Die *unit, uint64_t address);
struct source_line unit_opening_line(struct debug_source *source, Dwarf_Die *unit, uint64_t entry);

#endif
