#include "lib/common/intern.h"

#include <stdlib.h>
#include <string.h>

static size_t words_for(size_t bytes)
{
	return (bytes + 7) / 8;
}

/* The key's hash in the upper half and its length in the lower: a record's first word. */
static uint64_t key_header(const uint8_t *key, size_t key_bytes)
{
	uint64_t hash = key_bytes;

	for (size_t at = 0; at < key_bytes; at += 8) {
		uint64_t word = 0;

		if (key_bytes - at >= 8)
			memcpy(&word, key + at, 8);
		else
			memcpy(&word, key + at, key_bytes - at);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return ((hash * 0xbf58476d1ce4e5b9) & ~(uint64_t)UINT32_MAX) | key_bytes;
}

static uint64_t *record_of(const struct intern *table, int32_t id)
{
	return &table->records.items[table->offsets.items[id]];
}

void *intern_value(const struct intern *table, int32_t id)
{
	return record_of(table, id) + 1;
}

const void *intern_key(const struct intern *table, int32_t id)
{
	return record_of(table, id) + 1 + words_for(table->value_bytes);
}

size_t intern_key_bytes(const struct intern *table, int32_t id)
{
	return (uint32_t)*record_of(table, id);
}

/* The bucket that holds the key, or the empty one where it belongs. */
static struct intern_bucket *bucket_for(const struct intern *table, uint64_t header,
					const void *key)
{
	size_t key_bytes = (uint32_t)header;
	uint32_t hash = header >> 32;

	for (uint32_t at = hash;; at++) {
		struct intern_bucket *bucket = &table->buckets[at & (table->bucket_count - 1)];
		int32_t id = (int32_t)bucket->id_from_1 - 1;

		if (id < 0)
			return bucket;
		if (bucket->hash == hash && *record_of(table, id) == header &&
		    (key_bytes == 0 || memcmp(intern_key(table, id), key, key_bytes) == 0))
			return bucket;
	}
}

static void grow_buckets(struct intern *table)
{
	size_t count = table->bucket_count ? table->bucket_count * 2 : 16;
	struct intern_bucket *buckets = xcalloc(count, sizeof(*buckets));

	for (size_t i = 0; i < table->bucket_count; i++) {
		uint32_t at = table->buckets[i].hash;

		if (!table->buckets[i].id_from_1)
			continue;
		while (buckets[at & (count - 1)].id_from_1)
			at++;
		buckets[at & (count - 1)] = table->buckets[i];
	}
	free(table->buckets);
	table->buckets = buckets;
	table->bucket_count = count;
}

int32_t intern_find(const struct intern *table, const void *key, size_t key_bytes)
{
	if (!table->count)
		return -1;
	return (int32_t)bucket_for(table, key_header(key, key_bytes), key)->id_from_1 - 1;
}

static void append_record(struct intern *table, uint64_t header, const void *key)
{
	size_t key_bytes = (uint32_t)header;
	size_t key_at = 1 + words_for(table->value_bytes);
	size_t words = key_at + words_for(key_bytes);
	size_t offset = table->records.count;

	table->records.count += words;
	table->records.items = vector_reserve(table->records.items, &table->records.capacity,
					      table->records.count, sizeof(uint64_t));
	uint64_t *record = memset(&table->records.items[offset], 0, words * sizeof(uint64_t));

	record[0] = header;
	if (key_bytes)
		memcpy(record + key_at, key, key_bytes);
	VECTOR_PUSH(&table->offsets, offset);
}

int32_t intern_add(struct intern *table, const void *key, size_t key_bytes, bool *added)
{
	if (table->count * 4 >= table->bucket_count * 3)
		grow_buckets(table);

	uint64_t header = key_header(key, key_bytes);
	struct intern_bucket *bucket = bucket_for(table, header, key);

	if (added)
		*added = !bucket->id_from_1;
	if (!bucket->id_from_1) {
		append_record(table, header, key);
		*bucket = (struct intern_bucket){header >> 32, ++table->count};
	}
	return (int32_t)bucket->id_from_1 - 1;
}

int32_t intern_string(struct intern *table, const char *text)
{
	return intern_add(table, text, strlen(text) + 1, NULL);
}

void *intern_entry(struct intern *table, const void *key, size_t key_bytes)
{
	return intern_value(table, intern_add(table, key, key_bytes, NULL));
}

void intern_clear(struct intern *table)
{
	free(table->buckets);
	free(table->offsets.items);
	free(table->records.items);
	*table = (struct intern){.value_bytes = table->value_bytes};
}

void intern_copy(struct intern *copy, const struct intern *table)
{
	*copy = *table;
	copy->buckets = xmemdup(table->buckets, table->bucket_count, sizeof(*table->buckets));
	VECTOR_COPY(&copy->offsets, &table->offsets);
	VECTOR_COPY(&copy->records, &table->records);
}
