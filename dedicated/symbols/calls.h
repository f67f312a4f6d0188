/* Tells a return address by the instruction before it. */
#ifndef QPROF_SYMBOLS_CALLS_H
#define QPROF_SYMBOLS_CALLS_H

#include "dedicated/symbols/elf_file.h"

/* Whether a direct call or jump ends at `address`, and where it leads. */
bool follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target);
bool follows_direct_jump(const struct elf_file *file, uint64_t address, uint64_t *target);
bool follows_indirect_call(const struct elf_file *file, uint64_t address);

/*
 * On AArch64 compilers put each atomic operation in a helper, which asks what the processor can do.
 * If `entry` is such a helper's, returns the address of its one atomic instruction; otherwise 0.
 */
uint64_t atomic_of_helper(const struct elf_file *file, uint64_t entry);

#endif
