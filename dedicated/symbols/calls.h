/* Tells a return address by the instruction before it. */
#ifndef QPROF_SYMBOLS_CALLS_H
#define QPROF_SYMBOLS_CALLS_H

#include "dedicated/symbols/elf_file.h"

/* Whether a direct call ends at `address`, and where it leads. */
bool follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target);
bool follows_indirect_call(const struct elf_file *file, uint64_t address);

#endif
