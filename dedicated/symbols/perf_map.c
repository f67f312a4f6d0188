#include "dedicated/symbols/perf_map.h"

#include "dedicated/symbols/elf_file.h"
#include "dedicated/symbols/text.h"
#include "lib/common/intern.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Lines are indexed by the blocks they touch, as code may be written over older code. */
#define BLOCK_BYTES 4096
#define LARGEST_CODE_BYTES (16 << 20)
#define MOST_ENTRIES (4 << 20)
#define LONGEST_LINE 4096

struct entry {
	struct address_range range;
	int32_t name;
	uint32_t older; /* the block's previous entry, counted from 1; or 0 */
};

struct perf_map {
	char *path;
	int folder_fd; /* of another process's /tmp, which must outlast that process; or -1 */
	FILE *file;
	off_t parsed_bytes; /* up to the end of the last whole line */
	off_t seen_bytes;
	struct timespec seen_change;
	char last_line[LONGEST_LINE];
	off_t last_line_offset;
	struct intern names;
	struct intern newest; /* block number to entry, counted from 1 */
	VECTOR(struct entry) entries;
};

bool is_perf_map(const char *path)
{
	return fnmatch("?(/proc/+([0-9])/root)/tmp/perf-+([0-9]).map", path, FNM_EXTMATCH) == 0;
}

static void open_file(struct perf_map *map)
{
	int fd = open_regular_file(map->path);

	map->file = fd >= 0 ? fdopen(fd, "r") : NULL;
	if (fd >= 0 && !map->file)
		close(fd);
}

struct perf_map *perf_map_open(const char *path)
{
	struct perf_map *map = xcalloc(1, sizeof(*map));
	char *folder = xasprintf("%.*s", (int)(file_name_of(path) - path), path);

	map->folder_fd =
		starts_with(path, "/proc/") ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	map->path = map->folder_fd < 0
			    ? xstrdup(path)
			    : xasprintf("/proc/self/fd/%d/%s", map->folder_fd, file_name_of(path));
	free(folder);
	map->newest = INTERN_WITH(uint32_t);
	open_file(map);
	return map;
}

void perf_map_close(struct perf_map *map)
{
	if (!map)
		return;
	if (map->file)
		fclose(map->file);
	if (map->folder_fd >= 0)
		close(map->folder_fd);
	intern_clear(&map->names);
	intern_clear(&map->newest);
	free(map->entries.items);
	free(map->path);
	free(map);
}

/* START SIZE NAME, the numbers in hex. */
static void add_line(struct perf_map *map, char *line)
{
	uint64_t start = strtoull(line, &line, 16);
	uint64_t bytes = strtoull(line, &line, 16);

	if (*line != ' ' || !bytes || bytes > LARGEST_CODE_BYTES || start + bytes < start)
		return;
	line += strspn(line, " ");
	line[strcspn(line, "\r\n")] = '\0';
	if (!*line || map->entries.count >= MOST_ENTRIES)
		return;
	struct entry entry = {{start, start + bytes}, intern_string(&map->names, line), 0};

	for (uint64_t block = start / BLOCK_BYTES; block <= (start + bytes - 1) / BLOCK_BYTES;
	     block++) {
		uint32_t *newest = intern_entry(&map->newest, &block, sizeof(block));

		entry.older = *newest;
		VECTOR_PUSH(&map->entries, entry);
		*newest = map->entries.count;
	}
}

/* The JVM writes the whole file anew each time that it is asked for one. */
static bool was_rewritten(struct perf_map *map)
{
	char line[LONGEST_LINE];

	return fseeko(map->file, map->last_line_offset, SEEK_SET) != 0 ||
	       !fgets(line, sizeof(line), map->file) || strcmp(line, map->last_line) != 0;
}

static void read_new_lines(struct perf_map *map)
{
	struct stat status;
	char line[LONGEST_LINE];

	if (!map->file)
		open_file(map);
	if (!map->file || fstat(fileno(map->file), &status) != 0 ||
	    (status.st_size == map->seen_bytes &&
	     memcmp(&status.st_mtim, &map->seen_change, sizeof(map->seen_change)) == 0))
		return;
	map->seen_bytes = status.st_size;
	map->seen_change = status.st_mtim;
	fflush(map->file); /* drops what is buffered */
	if (was_rewritten(map))
		map->parsed_bytes = 0;
	if (fseeko(map->file, map->parsed_bytes, SEEK_SET) != 0)
		return;
	while (fgets(line, sizeof(line), map->file)) {
		int last = strchr(line, '\n') ? '\n' : 0;

		while (last != '\n' && last != EOF)
			last = getc(map->file);
		if (last == EOF)
			return;
		memcpy(map->last_line, line, strlen(line) + 1);
		map->last_line_offset = map->parsed_bytes;
		map->parsed_bytes = ftello(map->file);
		add_line(map, line);
	}
}

bool perf_map_has_names(struct perf_map *map)
{
	read_new_lines(map);
	return map->entries.count;
}

const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *start)
{
	uint64_t block = address / BLOCK_BYTES;

	read_new_lines(map);
	int32_t id = intern_find(&map->newest, &block, sizeof(block));

	for (uint32_t number = id < 0 ? 0 : *(uint32_t *)intern_value(&map->newest, id); number;) {
		const struct entry *entry = &map->entries.items[number - 1];

		if (address >= entry->range.start && address < entry->range.end) {
			*start = entry->range.start;
			return intern_key(&map->names, entry->name);
		}
		number = entry->older;
	}
	return NULL;
}
