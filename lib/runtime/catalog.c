#include "lib/runtime/catalog.h"

#include "lib/runtime/modules.h"
#include "lib/runtime/region.h"

#include <string.h>

#define CHUNK_BYTES (CATALOG_CHUNK_ENTRIES * sizeof(struct catalog_entry))
/* Classes and origins stop short of the end, so that a late module still gets its entry. */
#define MODULE_RESERVE 4096
#define ID_MASK 0xffffULL
#define PROBES 8

_Static_assert(CATALOG_ENTRIES - 1 <= ID_MASK, "an id fits beside its hash");

static struct catalog_entry *chunks[CATALOG_CHUNKS];
static uint32_t last_id;

/* Words of hash and id. The large index is mapped only by a program that outgrows the small. */
static uint64_t small_index[1024];
static void *large_index;
#define LARGE_INDEX_WORDS (2UL * CATALOG_ENTRIES)

static struct catalog_entry *chunk_for(uint32_t id)
{
	uint32_t index = id / CATALOG_CHUNK_ENTRIES;
	struct catalog_entry *chunk = LOAD(chunks[index]);
	uint32_t page;

	if (chunk)
		return chunk;

	struct catalog_entry *fresh = region_allocate(CHUNK_BYTES, &page);

	/* Relaxed: the chunk is empty, and each entry is published by its own type. */
	if (!fresh || !__atomic_compare_exchange_n(&chunks[index], &chunk, fresh, false,
						   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return chunk;
	STORE(region->catalog_pages[index], page);
	return fresh;
}

uint32_t catalog_append(enum entry_type type, const void *content, size_t bytes, uint32_t layout)
{
	uint32_t limit = CATALOG_ENTRIES - (type == ENTRY_MODULE ? 0 : MODULE_RESERVE);
	/* Relaxed: it only hands out ids. */
	uint32_t id =
		LOAD(last_id) < limit ? __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED) : limit;
	struct catalog_entry *chunk = region && id < limit ? chunk_for(id) : NULL;

	if (!chunk) {
		region_count_loss(LOSS_CATALOG);
		return 0;
	}

	struct catalog_entry *entry = &chunk[id % CATALOG_CHUNK_ENTRIES];

	memcpy(entry->label, content, bytes);
	entry->layout = layout;
	/* Release: image_entry() in the sampler reads the content only once it sees the type. */
	STORE_RELEASE(entry->type, type);
	/* Relaxed: only a bound for the sampler's search. */
	__atomic_fetch_add(&region->catalog_count, 1, __ATOMIC_RELAXED);
	return id;
}

/* The word of `index` that has this hash or is free, or NULL. */
static uint64_t *probe(uint64_t *index, size_t words, uint64_t hash)
{
	for (unsigned step = 0; index && step < PROBES; step++) {
		uint64_t *word = &index[((hash >> 40) + step) % words];
		uint64_t seen = LOAD(*word);

		if (!seen || (seen & ~ID_MASK) == hash)
			return word;
	}
	return NULL;
}

uint32_t catalog_intern_as(uint64_t hash, enum entry_type type, const void *content, size_t bytes,
			   uint32_t layout)
{
	hash &= ~ID_MASK;

	uint64_t *word = probe(small_index, sizeof(small_index) / sizeof(uint64_t), hash);

	if (!word)
		word = probe(memory_map_once(&large_index, LARGE_INDEX_WORDS * sizeof(uint64_t)),
			     LARGE_INDEX_WORDS, hash);

	/* Acquire, with the release below: whoever publishes the id has seen its entry finished. */
	uint64_t seen = word ? LOAD_ACQUIRE(*word) : 0;

	if (seen && (seen & ~ID_MASK) == hash)
		return seen & ID_MASK;

	uint32_t id = catalog_append(type, content, bytes, layout);

	if (id && word)
		STORE_RELEASE(*word, hash | id);
	return id;
}

uint32_t catalog_intern(enum entry_type type, const void *content, size_t bytes)
{
	uint32_t layout = type == ENTRY_STAGE || type == ENTRY_EVENT ? 0 : modules_layout();
	bool depends_on_layout = false;
	uint64_t hash = type;

	for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)content + at, sizeof(word));
		hash = hash_step(hash, word);
		depends_on_layout |= layout && modules_reused(word & ~FUNCTION_FLAGS);
	}
	if (!depends_on_layout)
		layout = 0;
	return catalog_intern_as(hash_step(hash, (uint64_t)layout << 32 | bytes), type, content,
				 bytes, layout);
}

uint32_t catalog_label(enum entry_type type, const char *label)
{
	char padded[LABEL_BYTES] = "";

	text_copy(padded, sizeof(padded), label);
	return catalog_intern(type, padded, sizeof(padded));
}

const struct catalog_entry *catalog_entry(uint32_t id)
{
	return &LOAD(chunks[id / CATALOG_CHUNK_ENTRIES])[id % CATALOG_CHUNK_ENTRIES];
}

bool catalog_inherit(void)
{
	for (uint32_t index = 0; index < CATALOG_CHUNKS; index++) {
		const struct catalog_entry *inherited = chunks[index];
		uint32_t first_id = index * CATALOG_CHUNK_ENTRIES;

		chunks[index] = NULL;
		if (!inherited || first_id > last_id)
			continue;
		if (!chunk_for(first_id))
			return false;

		size_t entries = last_id - first_id + 1;

		memcpy(chunks[index], inherited,
		       entries < CATALOG_CHUNK_ENTRIES ? entries * sizeof(*inherited)
						       : CHUNK_BYTES);
	}
	region->catalog_count = last_id;
	return true;
}
