/* Finds the separate file that holds a stripped file's symbols and debug information. */
#ifndef QPROF_SYMBOLS_DEBUG_FILE_H
#define QPROF_SYMBOLS_DEBUG_FILE_H

#include "dedicated/symbols/elf_file.h"

/* Looks by build id and by .gnu_debuglink. On failure `debug` is left closed. */
bool debug_file_open(struct elf_file *debug, const struct elf_file *file);

/* Has libdw ask the servers in DEBUGINFOD_URLS, if that is set. */
bool debug_file_download(struct elf_file *debug, const struct elf_file *file);

#endif
