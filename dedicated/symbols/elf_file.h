/* An open ELF file: its sections, its loaded bytes and the bounds of its functions. */
#ifndef QPROF_SYMBOLS_ELF_FILE_H
#define QPROF_SYMBOLS_ELF_FILE_H

#include "dedicated/symbols/address_range.h"
#include "lib/common/memory.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

struct segment {
	struct address_range range;
	const uint8_t *bytes;
	bool executable;
};

/* All zeros is a closed file. Every function accepts one that could not be opened. */
struct elf_file {
	char *path;
	char *problem; /* why `elf` is NULL */
	Elf *elf;
	int fd;             /* or -1 */
	struct stat status; /* when it was opened */
	void *image;        /* a copy of the vDSO */
	char *build_id;     /* in hex; empty if it has none */
	GElf_Ehdr header;
	VECTOR(struct segment) segments;
	uint64_t frame_index; /* the address of .eh_frame_hdr, or 0 */
	Dwarf_CFI *eh_frame;  /* opened on first use */
};

/* Arguments as for binary_open(). The file is to be closed even if this fails. */
bool elf_file_open(struct elf_file *file, const char *path, const char *build_id);
void elf_file_close(struct elf_file *file);
void elf_file_rename(struct elf_file *file, const char *path);

/* Whether it has been written over since. It is mapped, so reading it might then fault. */
bool elf_file_overwritten(const struct elf_file *file);

/* Lets go of the contents, and keeps the reason. Returns false. */
bool elf_file_refuse(struct elf_file *file, const char *problem);

/* A descriptor, or -1 with errno set. It never waits, as opening a FIFO would. */
int open_regular_file(const char *path);

/* The section of that name, if the file has its contents. `header` may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
bool elf_file_has_dwarf(const struct elf_file *file);

/* The `count` bytes that are loaded at `address`, or NULL. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, uint64_t count);
bool elf_file_is_code(const struct elf_file *file, uint64_t address);

/* What .eh_frame says of `address`, to be freed; or NULL. */
Dwarf_Frame *elf_file_frame(struct elf_file *file, uint64_t address);

/* The function around `address` by .eh_frame. The range includes the padding after it. */
bool elf_file_function(struct elf_file *file, uint64_t address, struct address_range *function);

#endif
