#include "dedicated/symbols/address_range.h"

#include "lib/common/memory.h"

#include <stdlib.h>
#include <string.h>

static struct address_range *range_at(void *items, size_t item_bytes, size_t index)
{
	return (struct address_range *)((char *)items + index * item_bytes);
}

struct sort_key {
	uint64_t start;
	size_t index;
};

/* One stable pass of a radix sort, on the byte at `shift`. */
static void sort_by_byte(const struct sort_key *from, struct sort_key *to, size_t count, int shift)
{
	size_t next[UINT8_MAX + 2] = {0};

	for (size_t i = 0; i < count; i++)
		next[(uint8_t)(from[i].start >> shift) + 1]++;
	for (int byte = 0; byte < UINT8_MAX; byte++)
		next[byte + 1] += next[byte];
	for (size_t i = 0; i < count; i++)
		to[next[(uint8_t)(from[i].start >> shift)]++] = from[i];
}

/* qsort() is not stable, and every short run would pay it milliseconds for libc's symbols. */
void ranges_sort(void *items, size_t count, size_t item_bytes)
{
	if (count < 2)
		return;
	struct sort_key *keys = xcalloc(count, sizeof(*keys));
	struct sort_key *spare = xcalloc(count, sizeof(*spare));
	uint64_t used_bits = 0;

	for (size_t i = 0; i < count; i++) {
		keys[i] = (struct sort_key){range_at(items, item_bytes, i)->start, i};
		used_bits |= keys[i].start;
	}
	for (int shift = 0; shift < 64 && used_bits >> shift; shift += 8) {
		struct sort_key *sorted = spare;

		sort_by_byte(keys, sorted, count, shift);
		spare = keys;
		keys = sorted;
	}
	free(spare);
	void *unsorted = memcpy(xcalloc(count, item_bytes), items, count * item_bytes);

	for (size_t i = 0; i < count; i++)
		memcpy(range_at(items, item_bytes, i),
		       range_at(unsorted, item_bytes, keys[i].index), item_bytes);
	free(unsorted);
	free(keys);
}

static size_t count_up_to(void *items, size_t count, size_t item_bytes, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (range_at(items, item_bytes, middle)->start <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

void *ranges_floor(void *items, size_t count, size_t item_bytes, uint64_t address)
{
	count = count_up_to(items, count, item_bytes, address);
	if (!count)
		return NULL;
	uint64_t start = range_at(items, item_bytes, count - 1)->start;

	return range_at(items, item_bytes,
			start ? count_up_to(items, count, item_bytes, start - 1) : 0);
}

void *ranges_find(void *items, size_t count, size_t item_bytes, uint64_t address)
{
	struct address_range *range = ranges_floor(items, count, item_bytes, address);

	return range && address < range->end ? range : NULL;
}
