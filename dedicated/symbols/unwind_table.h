/* The inside of struct unwind_table: a module's rules, worked out once for each address. */
#ifndef QPROF_SYMBOLS_UNWIND_TABLE_H
#define QPROF_SYMBOLS_UNWIND_TABLE_H

#include "dedicated/symbols/symbol_table.h"
#include "dedicated/symbols/unwind.h"
#include "dedicated/symbols/unwind_rule.h"
#include "lib/common/intern.h"
#include "lib/common/spinlock.h"

struct unwind_table {
	struct elf_file file;
	struct intern rules;        /* address to struct unwind_rule */
	struct spinlock rules_lock; /* for changing those, and for unwind_table_known_rule() */
	struct intern layouts;      /* address to struct frame_layout */
	bool sought_debug_frame;
	struct elf_file debug_file;
	Dwarf *dwarf; /* only if there is a .debug_frame */

	/* These are landmarks.c's. */
	bool has_symbols;
	struct symbol_table symbols;
	struct intern bearings; /* address to struct bearings */
};

/* Of a function that keeps a frame pointer. */
struct frame_layout {
	uint64_t entry;
	int32_t bytes; /* as from x86_frame_bytes() */
};

/* Valid until the next call. */
const struct unwind_rule *unwind_table_rule(struct unwind_table *table, uint64_t address);

/* Any thread may call this one. RULE_NONE unless the rule has been worked out. */
struct unwind_rule unwind_table_known_rule(struct unwind_table *table, uint64_t address);

/* For a frame that is at `address` and goes on at `resume`. */
struct frame_layout unwind_table_layout(struct unwind_table *table, uint64_t address,
					uint64_t resume);

#endif
