#include "dedicated/sources/region/reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

bool reader_map(struct reader *reader, int fd)
{
	struct stat status;
	int seals = fcntl(fd, F_GET_SEALS);

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
	    (size_t)status.st_size < sizeof(*reader->header))
		return false;
	reader->file_bytes = status.st_size;
	reader->inode = status.st_ino;
	reader->mapped_bytes = sizeof(*reader->header);

	void *memory = mmap(NULL, reader->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	reader->header = memory == MAP_FAILED ? NULL : memory;
	return reader->header;
}

static bool map_more(struct reader *reader, size_t bytes)
{
	if (bytes > reader->file_bytes)
		bytes = reader->file_bytes;
	if (bytes <= reader->mapped_bytes)
		return true;

	void *moved = mremap(reader->header, reader->mapped_bytes, bytes, MREMAP_MAYMOVE);

	if (moved == MAP_FAILED)
		return false;
	reader->header = moved;
	reader->mapped_bytes = bytes;
	return true;
}

void reader_map_more(struct reader *reader)
{
	/* A margin, since the region can grow again before the next look. */
	size_t used_bytes = LOAD(reader->header->used_bytes);
	size_t margin_bytes = (1 << 20) + used_bytes;

	if (used_bytes <= reader->file_bytes &&
	    used_bytes + margin_bytes / 2 > reader->mapped_bytes)
		reader->is_cut = !map_more(reader, used_bytes + margin_bytes) &&
				 !map_more(reader, used_bytes);
}

void *reader_at(const struct reader *reader, uint32_t page, size_t bytes)
{
	uint64_t offset = (uint64_t)page * REGION_PAGE_BYTES;

	if (!page || offset + bytes > reader->mapped_bytes)
		return NULL;
	return (char *)reader->header + offset;
}

uint32_t reader_slot_count(const struct reader *reader)
{
	uint32_t count = LOAD(reader->header->slot_count);

	return count < MAX_SLOTS ? count : MAX_SLOTS;
}

struct slot *reader_slot(struct reader *reader, int32_t index)
{
	if (index < 0 || index >= MAX_SLOTS)
		return NULL;
	while (reader->slot_pages.count <= (size_t)index)
		VECTOR_PUSH(&reader->slot_pages, 0);

	uint32_t *known = &reader->slot_pages.items[index];
	uint32_t page = *known ? *known : LOAD(reader->header->slot_pages[index]);
	struct slot *slot = reader_at(reader, page, sizeof(*slot));

	if (slot)
		*known = page;
	return slot;
}
