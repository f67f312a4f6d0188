#include "dedicated/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

static bool has_checksum(const struct elf_file *file, uint32_t checksum)
{
	size_t bytes = 0;
	const char *contents = elf_rawfile(file->elf, &bytes);

	return contents && crc32_z(0, (const Bytef *)contents, bytes) == checksum;
}

/* Frees `path`. The checksum, which reads the whole file, counts only if there is no build id. */
static bool try_path(struct elf_file *debug, const struct elf_file *file, char *path,
		     uint32_t checksum)
{
	bool found = elf_file_open(debug, path, file->build_id) &&
		     (*file->build_id || has_checksum(debug, checksum)) &&
		     (elf_file_has_dwarf(debug) || elf_file_section(debug, ".symtab", NULL));

	if (!found)
		elf_file_close(debug);
	free(path);
	return found;
}

static bool follow_debuglink(struct elf_file *debug, const struct elf_file *file)
{
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
	char *directory = link ? realpath(file->path, NULL) : NULL;

	if (!link)
		return false;
	if (!directory)
		directory = xstrdup(file->path);
	char *slash = strrchr(directory, '/');

	*(slash ? slash + 1 : directory) = '\0';
	bool found = try_path(debug, file, xasprintf("%s%s", directory, link), checksum) ||
		     try_path(debug, file, xasprintf("%s.debug/%s", directory, link), checksum) ||
		     try_path(debug, file, xasprintf(DEBUG_ROOT "%s%s", directory, link), checksum);

	free(directory);
	return found;
}

/* libdw's own search loads the debuginfod client and libcurl at every miss, wanted or not. */
bool debug_file_open(struct elf_file *debug, const struct elf_file *file)
{
	if (!file->elf)
		return false;
	const char *id = file->build_id;

	if (*id &&
	    try_path(debug, file, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2), 0))
		return true;
	return follow_debuglink(debug, file);
}

bool debug_file_download(struct elf_file *debug, const struct elf_file *file)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!servers || !*servers || !file->elf || !*file->build_id)
		return false;
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module =
		session ? dwfl_report_elf(session, "", file->path, -1, 0, true) : NULL;
	char *path = NULL;
	int fd = -1;

	if (module) {
		const unsigned char *id;
		GElf_Addr id_address;

		/* The search goes by the module's build id, which this call reads. */
		dwfl_module_build_id(module, &id, &id_address);
		fd = dwfl_standard_find_debuginfo(module, NULL, "", 0, file->path, NULL, 0, &path);
	}
	bool found = fd >= 0 && try_path(debug, file, xasprintf("/proc/self/fd/%d", fd), 0);

	if (fd >= 0)
		close(fd);
	free(path);
	dwfl_end(session);
	return found;
}
