#include "dedicated/sample/maps.h"

#include "dedicated/sample/proc_access.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Sets the bias and build id, given that the file is mapped at `start` from `offset`. */
static bool identify(struct file_mapping *mapping, uint64_t offset)
{
	int fd = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *bits = NULL;
	ssize_t id_bytes = elf ? dwelf_elf_gnu_build_id(elf, &bits) : 0;
	bool found = false;
	GElf_Phdr segment;

	mapping->build_id[0] = '\0';
	for (ssize_t i = 0; i < id_bytes && 2 * id_bytes < (ssize_t)sizeof(mapping->build_id); i++)
		snprintf(&mapping->build_id[2 * i], 3, "%02x", ((const uint8_t *)bits)[i]);
	for (int i = 0; elf && !found && gelf_getphdr(elf, i, &segment); i++) {
		found = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
			offset < segment.p_offset + segment.p_filesz;
		mapping->bias = mapping->start - offset - (segment.p_vaddr - segment.p_offset);
	}
	elf_end(elf);
	close(fd);
	return found;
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

bool maps_find_file(pid_t pid, uint64_t pc, struct file_mapping *mapping)
{
	FILE *maps = proc_shows_own_pids() ? maps_open(pid) : NULL;
	char line[PATH_MAX + 128];
	bool found = false;

	/* start-end permissions offset device inode path */
	while (maps && !found && fgets(line, sizeof(line), maps)) {
		char *rest;
		const char *file = strchr(line, '/');

		mapping->start = strtoull(line, &rest, 16);
		mapping->end = strtoull(rest + 1, &rest, 16);
		if (!file || pc < mapping->start || pc >= mapping->end || rest[3] != 'x')
			continue;
		snprintf(mapping->path, sizeof(mapping->path), "%.*s", (int)strcspn(file, "\n"),
			 file);
		found = identify(mapping, strtoull(rest + strlen(" r-xp"), NULL, 16));
	}
	if (maps)
		fclose(maps);
	return found;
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
