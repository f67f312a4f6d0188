/* The little that the unwinder reads from x86-64 instructions. For other files these all fail. */
#ifndef QPROF_SYMBOLS_X86_CODE_H
#define QPROF_SYMBOLS_X86_CODE_H

#include "dedicated/symbols/elf_file.h"

/* Whether a direct call ends at `address`, and where it leads. */
bool x86_follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target);
bool x86_follows_indirect_call(const struct elf_file *file, uint64_t address);

/* Whether the code at `address` only jumps on through a pointer, as a stub of the PLT does. */
bool x86_is_stub(const struct elf_file *file, uint64_t address);

/* Where the return address is, and the caller's frame pointer, in bytes from the stack pointer. */
struct way_out {
	int32_t return_offset;
	int32_t fp_offset; /* negative if the register has it */
};

/*
 * Follows code to its `ret`. Fails unless all that it does until then is to make or undo a frame
 * around an indirect call, as a trampoline does.
 */
bool x86_find_way_out(const uint8_t *bytes, size_t count, struct way_out *way);

/*
 * How far the stack pointer is below the frame pointer when `function`, which has pushed so many
 * bytes of registers, resumes at `address`; -1 if that may vary. Branches are not followed,
 * so it needs checking.
 */
int32_t x86_frame_bytes(const struct elf_file *file, struct address_range function,
			uint64_t address, int pushed_bytes);

#endif
