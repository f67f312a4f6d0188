/* Sorted arrays of structures whose first member is an address range. */
#ifndef QPROF_SYMBOLS_ADDRESS_RANGE_H
#define QPROF_SYMBOLS_ADDRESS_RANGE_H

#include <stddef.h>
#include <stdint.h>

struct address_range {
	uint64_t start;
	uint64_t end;
};

/* Items with one start keep their order. */
void ranges_sort(void *items, size_t count, size_t item_bytes);

/* The first of the items with the greatest start that is at most `address`, or NULL. */
void *ranges_floor(void *items, size_t count, size_t item_bytes, uint64_t address);

/* The same, if it contains `address`. */
void *ranges_find(void *items, size_t count, size_t item_bytes, uint64_t address);

#define RANGE_ITEMS(vector) (vector)->items, (vector)->count, sizeof(*(vector)->items)

#endif
