/* Finds where a routine starts that has neither a symbol nor unwind information. */
#ifndef QPROF_SYMBOLS_ROUTINE_H
#define QPROF_SYMBOLS_ROUTINE_H

#include "dedicated/symbols/elf_file.h"

/* Assemblers align a routine, and the one before it ends in a return. It is a guess. */
uint64_t routine_start(struct elf_file *file, uint64_t address);

#endif
