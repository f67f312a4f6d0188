/* What the files that implement binary.h share. */
#ifndef QPROF_SYMBOLS_BINARY_PRIVATE_H
#define QPROF_SYMBOLS_BINARY_PRIVATE_H

#include "dedicated/symbols/binary.h"
#include "dedicated/symbols/debug_source.h"
#include "dedicated/symbols/function_table.h"
#include "dedicated/symbols/perf_map.h"

struct binary {
	struct elf_file file;
	struct perf_map *generated; /* instead of `file` */
	enum function_role role;
	struct intern marks; /* an OpenMP body's address to its role */
	struct function_table functions;

	uint64_t checked_ns; /* when it was last found intact */
	bool loaded;         /* the rest */
	struct elf_file debug_file;
	struct symbol_table symbols;
	struct debug_index *index; /* or NULL */
	struct debug_source source;
};

/* Every look-up starts here: it reads the file once, and checks that it is still intact. */
void binary_load(struct binary *binary);

/* The function of a DWARF entry; NULL if it has no name. `entry` is 0 for an inlined copy. */
struct function *function_of_die(struct binary *binary, Dwarf_Die *die, uint64_t entry);

/* The same for an entry that the compiler outlined from an OpenMP construct. */
struct function *function_of_outlined_die(struct binary *binary, Dwarf_Die *die, uint64_t entry);

/* The function around `address`, for code that DWARF does not describe. Never NULL. */
struct function *function_of_address(struct binary *binary, uint64_t address);

/* module+0xoffset, to be freed. */
char *binary_offset_name(const struct binary *binary, uint64_t address);

#endif
