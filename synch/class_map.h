/*
 * The classes of objects of 32 bytes or more, by address. No two of those begin in one 32-byte
 * cell, so each has an entry of its own, and neighbours' entries are neighbours.
 */
#ifndef QPROF_SYNCH_CLASS_MAP_H
#define QPROF_SYNCH_CLASS_MAP_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

#define MAP_CELL_BITS 5
#define MAP_SPAN_BITS 21
#define MAP_CELLS (1 << (MAP_SPAN_BITS - MAP_CELL_BITS))
#define MAP_SPANS (1 << 14)

/* For 2 MB of addresses. Only the pages that are used take memory. */
struct map_span {
	uint32_t entries[MAP_CELLS]; /* a class xor class_map_check(), or 0 */
	uint64_t number;
};

/* Open-addressed by the span's number. */
extern struct map_span *class_map[MAP_SPANS];

/* Tells the object from any other that had its cell. The top bit tells it from none. */
ALWAYS_INLINE uint32_t class_map_check(enum object_kind kind, const volatile void *object)
{
	return hash_step(0, (uint64_t)object + kind) >> 32 | 1U << 31;
}

ALWAYS_INLINE uint32_t *class_map_cell(struct map_span *span, const volatile void *object)
{
	return &span->entries[((uint64_t)object >> MAP_CELL_BITS) % MAP_CELLS];
}

/* The object's class if it is in the first place where it could be; else a number that is none. */
ALWAYS_INLINE uint32_t class_map_peek(enum object_kind kind, const volatile void *object)
{
	/* Relaxed: only entries are read, and they start as fresh pages do. */
	struct map_span *span = LOAD(class_map[((uint64_t)object >> MAP_SPAN_BITS) % MAP_SPANS]);

	return likely(span) ? LOAD(*class_map_cell(span, object)) ^ class_map_check(kind, object)
			    : 0;
}

/* The object's entry, or NULL if its span has none and none is or can be `added`. */
uint32_t *class_map_entry(const volatile void *object, bool added);

/* Forgets every object in these whole cells. */
void class_map_forget(uint64_t start, uint64_t end);

#pragma GCC visibility pop
#endif
