#include "dedicated/sample/maps.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/procfs.h"
#include "dedicated/symbols/elf_file.h"
#include "dedicated/symbols/text.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

static int open_inode(const char *path, ino_t inode)
{
	struct stat status;

	return stat(path, &status) == 0 && (!inode || status.st_ino == inode)
		       ? open_regular_file(path)
		       : -1;
}

/* The process may have another root, and its file may have been replaced. */
static int open_mapped_file(pid_t pid, ino_t inode, struct file_mapping *mapping)
{
	char *routes[] = {xstrdup(mapping->path), xasprintf("/proc/%d/root%s", pid, mapping->path),
			  xasprintf("/proc/%d/exe", pid),
			  xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
				    mapping->end),
			  xasprintf("/proc/%d/root%s", pid, mapping->path)};
	int fd = -1;

	for (size_t i = 0; i < ARRAY_LENGTH(routes); i++) {
		/* Some file systems show the map another inode than they show stat(). */
		bool is_last = i + 1 == ARRAY_LENGTH(routes);

		if (fd < 0 && !(is_last && mapping->is_deleted)) {
			fd = open_inode(routes[i], is_last ? 0 : inode);
			snprintf(mapping->route, sizeof(mapping->route), "%s", routes[i]);
		}
		free(routes[i]);
	}
	return fd;
}

/* Widens the mapping, which is of the file from `offset` on, to all that was loaded with it. */
static bool measure(Elf *elf, struct file_mapping *mapping, uint64_t offset)
{
	struct address_range loaded = {UINT64_MAX, 0};
	/* The kernel leaves a gap in the loader unmapped, and other modules come to lie there. */
	bool ends_with_code = strstr(mapping->path, "/ld-linux") || strstr(mapping->path, "/ld-2.");
	bool found = false;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || (found && ends_with_code))
			continue;
		loaded.start = MIN(loaded.start, segment.p_vaddr);
		loaded.end = MAX(loaded.end, segment.p_vaddr + segment.p_memsz);
		if (found || !(segment.p_flags & PF_X) ||
		    offset >= segment.p_offset + segment.p_filesz)
			continue;
		found = true;
		mapping->bias = mapping->start - offset - (segment.p_vaddr - segment.p_offset);
	}
	mapping->start = MIN(mapping->start, loaded.start + mapping->bias);
	mapping->end = MAX(mapping->end, loaded.end + mapping->bias);
	return found;
}

static bool identify(pid_t pid, ino_t inode, uint64_t offset, struct file_mapping *mapping)
{
	int fd = open_mapped_file(pid, inode, mapping);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *bits = NULL;
	ssize_t id_bytes = elf ? dwelf_elf_gnu_build_id(elf, &bits) : 0;
	bool found = elf && measure(elf, mapping, offset);

	for (ssize_t i = 0; i < id_bytes && 2 * id_bytes < (ssize_t)sizeof(mapping->build_id); i++)
		snprintf(&mapping->build_id[2 * i], 3, "%02x", ((const uint8_t *)bits)[i]);
	elf_end(elf);
	close(fd);
	return found;
}

/* `fields` are a line's from the offset on: offset device inode path */
static bool describe(pid_t pid, char *fields, struct file_mapping *mapping)
{
	uint64_t offset = strtoull(fields, &fields, 16);
	ino_t inode = strtoull(fields + 1 + strcspn(fields + 1, " "), &fields, 10);
	char *path = fields + strspn(fields, " ");
	size_t length = strcspn(path, "\n");

	mapping->is_deleted =
		length > strlen(DELETED) && starts_with(path + length - strlen(DELETED), DELETED);
	snprintf(mapping->path, sizeof(mapping->path), "%.*s",
		 (int)(length - (mapping->is_deleted ? strlen(DELETED) : 0)), path);
	mapping->build_id[0] = '\0';
	if (*path == '/')
		return identify(pid, inode, offset, mapping);
	memcpy(mapping->route, mapping->path, sizeof(mapping->route));
	mapping->bias = mapping->start;
	return true;
}

FILE *maps_open(pid_t pid)
{
	char path[sizeof("/proc//task//maps") + 2UL * NAME_MAX];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *tasks = opendir(path);
	FILE *maps = NULL;

	/* The first thread's is empty once that thread has exited. */
	for (struct dirent *task; tasks && (task = readdir(tasks));) {
		if (task->d_name[0] == '.')
			continue;
		if (maps)
			fclose(maps);
		snprintf(path, sizeof(path), "/proc/%d/task/%s/maps", pid, task->d_name);
		maps = fopen(path, "re");
		if (maps ? ungetc(fgetc(maps), maps) != EOF : errno != ENOENT)
			break;
	}
	if (tasks)
		closedir(tasks);
	return maps;
}

bool maps_find_file(pid_t pid, uint64_t pc, struct file_mapping *mapping, range_list *others)
{
	FILE *maps = proc_shows_own_pids() ? maps_open(pid) : NULL;
	char line[PATH_MAX + 128];
	bool found = false;

	others->count = 0;
	/* start-end permissions offset device inode path */
	while (maps && !found && fgets(line, sizeof(line), maps)) {
		char *rest;

		mapping->start = strtoull(line, &rest, 16);
		mapping->end = strtoull(rest + 1, &rest, 16);
		if (rest[3] != 'x' || (!strchr(line, '/') && !strstr(line, "[vdso]")))
			continue;
		if (pc >= mapping->start && pc < mapping->end)
			found = describe(pid, rest + strlen(" r-xp"), mapping);
		else if (!strstr(line, " /memfd:"))
			VECTOR_PUSH(others, {mapping->start, mapping->end});
	}
	if (maps)
		fclose(maps);
	return found;
}

char *maps_perf_map_route(pid_t pid)
{
	struct task_status status;
	struct stat ours, theirs;

	if (!proc_shows_own_pids() || !procfs_read_status(pid, pid, &status))
		return xasprintf("/tmp/perf-%d.map", pid);

	char *folder = xasprintf("/proc/%d/root/tmp", pid);
	bool is_apart = stat(folder, &theirs) == 0 &&
			(stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev ||
			 ours.st_ino != theirs.st_ino);
	char *route = xasprintf("%s/perf-%d.map", is_apart ? folder : "/tmp", status.own_tid);

	free(folder);
	return route;
}

bool maps_has_memfd(pid_t pid, ino_t inode)
{
	FILE *maps = maps_open(pid);
	char line[PATH_MAX + 128];
	char field[32];
	bool found = false;

	snprintf(field, sizeof(field), " %ju ", (uintmax_t)inode);
	while (maps && !found && fgets(line, sizeof(line), maps))
		found = strstr(line, field) && strstr(line, " /memfd:");
	if (maps)
		fclose(maps);
	return found;
}
