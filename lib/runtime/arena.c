#include "lib/runtime/arena.h"

struct segment {
	size_t index;
	uint64_t offset;
	size_t bytes;
};

static struct segment segment_at(uint64_t offset)
{
	if (offset < ARENA_FIRST_BYTES)
		return (struct segment){0, 0, ARENA_FIRST_BYTES};

	size_t bits = 63 - __builtin_clzll(offset);
	size_t bytes = 1UL << (bits - 2);

	return (struct segment){1 + 4 * (bits - ARENA_FIRST_BITS) + offset / bytes % 4,
				offset & -bytes, bytes};
}

static char *map_once(struct arena_mapping *mapping, uint64_t offset, size_t bytes,
		      arena_mapper *map)
{
	/* Relaxed, here and below: fresh pages hold nothing that needs publishing. */
	char *existing = LOAD(mapping->address);

	if (existing)
		return existing;

	char *fresh = map(offset, bytes);

	STORE(mapping->bytes, bytes);
	if (!fresh || __atomic_compare_exchange_n(&mapping->address, &existing, fresh, false,
						  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return fresh;
	raw_syscall(SYS_munmap, fresh, bytes);
	return existing;
}

void *arena_allocate(struct arena *arena, size_t bytes, uint64_t limit_bytes, arena_mapper *map,
		     uint64_t *offset)
{
	bytes = whole_pages(bytes);
	if (LOAD(arena->used_bytes) + bytes > limit_bytes)
		return NULL;
	/* Relaxed: it only hands out ranges. */
	*offset = __atomic_fetch_add(&arena->used_bytes, bytes, __ATOMIC_RELAXED);
	if (*offset + bytes > limit_bytes)
		return NULL;

	struct segment segment = segment_at(*offset);
	struct arena_mapping *mappings = &arena->mappings[2 * segment.index];

	if (*offset + bytes > segment.offset + segment.bytes)
		return map_once(&mappings[1], *offset, bytes, map);

	char *start = map_once(&mappings[0], segment.offset, segment.bytes, map);

	return start ? start + (*offset - segment.offset) : NULL;
}
