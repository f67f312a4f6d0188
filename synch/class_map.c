#include "synch/class_map.h"

#define MAX_PROBES 32

struct map_span *class_map[MAP_SPANS];

static struct map_span *find_span(uint64_t number, bool added)
{
	struct map_span *fresh = NULL;

	for (uint64_t step = 0; step < MAX_PROBES; step++) {
		/* Spans come in long runs, which a stride of one would have to walk. */
		struct map_span **home = &class_map[(number + step * 1021) % MAP_SPANS];
		/* Acquire: pairs with the release below, for the span's number. */
		struct map_span *span = __atomic_load_n(home, __ATOMIC_ACQUIRE);

		if (!span) {
			if (added && !fresh)
				fresh = memory_keep(sizeof(*fresh));
			if (!fresh)
				return NULL;
			fresh->number = number;
			if (__atomic_compare_exchange_n(home, &span, fresh, false, __ATOMIC_ACQ_REL,
							__ATOMIC_ACQUIRE))
				return fresh;
		}
		if (span->number == number)
			return span;
	}
	return NULL;
}

uint32_t *class_map_entry(const volatile void *object, bool added)
{
	struct map_span *span = find_span((uint64_t)object >> MAP_SPAN_BITS, added);

	return span ? class_map_cell(span, object) : NULL;
}

void class_map_forget(uint64_t start, uint64_t end)
{
	while (start < end) {
		uint64_t span_end = ((start >> MAP_SPAN_BITS) + 1) << MAP_SPAN_BITS;
		uint64_t cells = ((span_end < end ? span_end : end) - start) >> MAP_CELL_BITS;
		uint32_t *entries = class_map_entry((void *)start, false);

		for (uint64_t i = 0; entries && i < cells; i++) {
			/* A store would give memory to pages that need none. */
			if (LOAD(entries[i]))
				STORE(entries[i], 0);
		}
		start = span_end;
	}
}
