/* Gives each distinct key a dense id, from 0, and keeps a fixed-size value beside it. */
#ifndef QPROF_COMMON_INTERN_H
#define QPROF_COMMON_INTERN_H

#include "lib/common/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* All zeros, apart from value_bytes, is an empty table. Keys are compared as bytes: no padding. */
struct intern {
	size_t value_bytes;
	uint32_t count;
	uint32_t bucket_count;
	struct intern_bucket {
		uint32_t hash;      /* spares a look at the record */
		uint32_t id_from_1; /* 0 if empty */
	} * buckets;
	VECTOR(uint32_t) offsets; /* of each id's record in `records` */
	VECTOR(uint64_t) records; /* hash and key length; value; key; each padded to a word */
};

#define INTERN_WITH(value_type) ((struct intern){.value_bytes = sizeof(value_type)})

/* The id of the key, or -1. */
int32_t intern_find(const struct intern *table, const void *key, size_t key_bytes);

/* The id of the key, added with a zeroed value if new. `added` may be NULL. */
int32_t intern_add(struct intern *table, const void *key, size_t key_bytes, bool *added);
int32_t intern_string(struct intern *table, const char *text);

/* These pointers are aligned to 8 bytes and last until the next addition. */
void *intern_value(const struct intern *table, int32_t id);
const void *intern_key(const struct intern *table, int32_t id);
size_t intern_key_bytes(const struct intern *table, int32_t id);

/* The value of the key, added if new. */
void *intern_entry(struct intern *table, const void *key, size_t key_bytes);

/* Overwrites `copy` without freeing what it held. */
void intern_copy(struct intern *copy, const struct intern *table);

/* Frees everything and leaves an empty table. */
void intern_clear(struct intern *table);

#endif
