/* Finds DWARF entries by address. A compilation unit is read only when it is asked about. */
#ifndef QPROF_SYMBOLS_DEBUG_INDEX_H
#define QPROF_SYMBOLS_DEBUG_INDEX_H

#include "dedicated/symbols/symbol_table.h"

/* Bounds every recursion and chain of references, which a corrupt file could make endless. */
#define DEEPEST_DIE 128

struct debug_index;

/* Reads the DWARF in `debug` that describes `file`. NULL if there is none. */
struct debug_index *debug_index_open(const struct elf_file *file, const struct elf_file *debug);
void debug_index_close(struct debug_index *index);

/* See binary_expect() and binary_read_ahead(). */
void debug_index_expect(struct debug_index *index, uint64_t address);
void debug_index_read_ahead(struct debug_index *index, size_t threads);

/* The unit with the line table for `address`. */
bool debug_index_unit(struct debug_index *index, uint64_t address, Dwarf_Die *unit);

/* The out-of-line function around `address`. */
bool debug_index_function(struct debug_index *index, uint64_t address, Dwarf_Die *function);

bool debug_index_variable(struct debug_index *index, const struct symbol *symbol,
			  Dwarf_Die *variable);

/* Visits the functions and variables below `scope`; with `nested`, also in functions and types. */
void die_walk(Dwarf_Die *scope, bool nested, void (*visit)(Dwarf_Die *, void *), void *context);

#define FOR_EACH_CHILD(child, parent)                                                              \
	for (int status_ = dwarf_child(parent, child); status_ == 0;                               \
	     status_ = dwarf_siblingof(child, child))

#endif
