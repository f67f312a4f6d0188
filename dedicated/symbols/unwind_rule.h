/* How to get from a frame to its caller's, boiled down from DWARF to a few additions and loads. */
#ifndef QPROF_SYMBOLS_UNWIND_RULE_H
#define QPROF_SYMBOLS_UNWIND_RULE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* The only values that finding a caller depends on in practice. */
enum unwind_register {
	UNWIND_FP,
	UNWIND_EXTRA, /* x86-64: rbx, which holds the loader's frames. AArch64: the link register */
	UNWIND_SP,
	UNWIND_CFA,     /* the caller's stack pointer */
	UNWIND_UNKNOWN, /* any other */
	UNWIND_REGISTERS,
};

/* base + offset; with `load`, the word at that address plus `addend`. */
struct recipe {
	int32_t offset;
	int16_t addend;
	uint8_t base;
	bool load;
};

enum rule_kind {
	RULE_NONE,
	RULE_CALL,
	RULE_SIGNAL, /* the caller was interrupted, so its pc is no return address */
	RULE_ROOT,
};

struct unwind_rule {
	struct recipe cfa;
	struct recipe pc;
	struct recipe fp;
	struct recipe extra;
	uint8_t kind;
	uint8_t pushed_bytes; /* x86-64: of the registers saved just below the frame pointer */
};

struct unwind_rule unwind_rule_from_frame(Dwarf_Frame *frame, uint64_t address);

#endif
