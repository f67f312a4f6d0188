#include "dedicated/symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

int open_regular_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The kernel gives every process the same vDSO, so ours stands for the program's. */
static Elf *open_vdso(struct elf_file *file)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	size_t bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	file->image = memcpy(xcalloc(1, bytes), header, bytes);
	return elf_memory(file->image, bytes);
}

static char *read_build_id(Elf *elf)
{
	const void *bits = NULL;
	ssize_t bytes = dwelf_elf_gnu_build_id(elf, &bits);
	char *hex = xcalloc(bytes > 0 ? bytes * 2 + 1 : 1, 1);

	for (ssize_t i = 0; i < bytes; i++)
		snprintf(hex + i * 2, 3, "%02x", ((const uint8_t *)bits)[i]);
	return hex;
}

static void read_segments(struct elf_file *file)
{
	size_t file_bytes = 0;
	const uint8_t *contents = (const uint8_t *)elf_rawfile(file->elf, &file_bytes);
	GElf_Phdr header;

	for (int i = 0; contents && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME)
			file->frame_index = header.p_vaddr;
		if (header.p_type != PT_LOAD || header.p_offset > file_bytes ||
		    header.p_filesz > file_bytes - header.p_offset)
			continue;
		struct segment segment = {
			.range = {header.p_vaddr, header.p_vaddr + header.p_filesz},
			.bytes = contents + header.p_offset,
			.executable = header.p_flags & PF_X,
		};

		VECTOR_PUSH(&file->segments, segment);
	}
}

/* Relaxed throughout: it is only a count. */
static rlim_t kept_descriptors;

static void close_descriptor(struct elf_file *file)
{
	if (file->fd < 0)
		return;
	close(file->fd);
	file->fd = -1;
	__atomic_fetch_sub(&kept_descriptors, 1, __ATOMIC_RELAXED);
}

/*
 * A build runs thousands of different programs. The descriptor only helps to find a file that the
 * debug information names by a relative path, and to follow a file that is renamed.
 */
static void ration_descriptors(struct elf_file *file)
{
	struct rlimit files;

	if (file->fd >= 0 && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    __atomic_load_n(&kept_descriptors, __ATOMIC_RELAXED) > files.rlim_cur / 8 &&
	    elf_cntl(file->elf, ELF_C_FDREAD) == 0)
		close_descriptor(file);
}

bool elf_file_refuse(struct elf_file *file, const char *problem)
{
	file->problem = xstrdup(problem);
	file->segments.count = 0;
	if (file->eh_frame)
		dwarf_cfi_end(file->eh_frame);
	file->eh_frame = NULL;
	elf_end(file->elf);
	file->elf = NULL;
	close_descriptor(file);
	return false;
}

bool elf_file_open(struct elf_file *file, const char *path, const char *build_id)
{
	*file = (struct elf_file){.path = xstrdup(path), .fd = -1};
	elf_version(EV_CURRENT);
	if (strcmp(path, "[vdso]") == 0) {
		file->elf = open_vdso(file);
	} else {
		file->fd = open_regular_file(path);
		__atomic_fetch_add(&kept_descriptors, file->fd >= 0, __ATOMIC_RELAXED);
		if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
			return elf_file_refuse(file, strerror(errno));
		file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
	}
	if (!gelf_getehdr(file->elf, &file->header))
		return elf_file_refuse(file, "not an ELF file");
	file->build_id = read_build_id(file->elf);
	if (build_id && *build_id && strcasecmp(build_id, file->build_id) != 0)
		return elf_file_refuse(
			file, "replaced since the program loaded it (the build id differs)");
	read_segments(file);
	ration_descriptors(file);
	return true;
}

void elf_file_rename(struct elf_file *file, const char *path)
{
	free(file->path);
	file->path = xstrdup(path);
}

bool elf_file_overwritten(const struct elf_file *file)
{
	struct stat now;

	if (!file->elf || file->image ||
	    (file->fd >= 0 ? fstat(file->fd, &now) : stat(file->path, &now)) != 0 ||
	    now.st_ino != file->status.st_ino)
		return false;
	if (now.st_size != file->status.st_size)
		return true;
	if (memcmp(&now.st_mtim, &file->status.st_mtim, sizeof(now.st_mtim)) == 0)
		return false;
	/* It may only have been touched, or copied again. */
	char *build_id = read_build_id(file->elf);
	bool differs = !*build_id || strcmp(build_id, file->build_id) != 0;

	free(build_id);
	return differs;
}

void elf_file_close(struct elf_file *file)
{
	if (file->eh_frame)
		dwarf_cfi_end(file->eh_frame);
	elf_end(file->elf);
	if (file->path)
		close_descriptor(file);
	free(file->segments.items);
	free(file->image);
	free(file->build_id);
	free(file->problem);
	free(file->path);
	*file = (struct elf_file){0};
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;
	size_t names;

	if (!header)
		header = &unwanted;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(file->elf, names, header->sh_name);

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info", NULL) ||
	       elf_file_section(file, ".zdebug_info", NULL);
}

static const struct segment *segment_at(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct segment *segment = &file->segments.items[i];

		if (address >= segment->range.start && address < segment->range.end)
			return segment;
	}
	return NULL;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, uint64_t count)
{
	const struct segment *segment = segment_at(file, address);

	if (!segment || count > segment->range.end - address)
		return NULL;
	return segment->bytes + (address - segment->range.start);
}

bool elf_file_is_code(const struct elf_file *file, uint64_t address)
{
	const struct segment *segment = segment_at(file, address);

	return segment && segment->executable;
}

Dwarf_Frame *elf_file_frame(struct elf_file *file, uint64_t address)
{
	Dwarf_Frame *frame = NULL;

	if (!elf_file_is_code(file, address))
		return NULL;
	if (!file->eh_frame)
		file->eh_frame = dwarf_getcfi_elf(file->elf);
	return dwarf_cfi_addrframe(file->eh_frame, address, &frame) == 0 ? frame : NULL;
}

/* .eh_frame_hdr as every linker writes it. libdw searches it too, but keeps the bounds private. */
struct frame_index {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t eh_frame;
	uint32_t count;
	struct {
		int32_t start; /* from the start of the index */
		int32_t description;
	} __attribute__((packed)) entries[];
} __attribute__((packed));

static const struct frame_index *read_frame_index(const struct elf_file *file)
{
	const struct frame_index *index =
		(const void *)elf_file_bytes(file, file->frame_index, sizeof(*index));

	if (!index || index->version != 1 || index->count_encoding != DW_EH_PE_udata4 ||
	    index->pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return NULL;
	return (const void *)elf_file_bytes(
		file, file->frame_index, sizeof(*index) + index->count * sizeof(index->entries[0]));
}

bool elf_file_function(struct elf_file *file, uint64_t address, struct address_range *function)
{
	const struct frame_index *index = read_frame_index(file);
	Dwarf_Frame *frame = index ? elf_file_frame(file, address) : NULL;

	if (!frame)
		return false;
	free(frame);
	*function = (struct address_range){0, segment_at(file, address)->range.end};
	for (size_t low = 0, high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = file->frame_index + index->entries[middle].start;

		if (start <= address) {
			function->start = start;
			low = middle + 1;
		} else {
			function->end = start;
			high = middle;
		}
	}
	return function->start != 0;
}
