/* --sort: one set of keys for every table and tree. */
#ifndef QPROF_DUMP_SORTING_H
#define QPROF_DUMP_SORTING_H

#include "dump/analysis/analysis.h"

enum sort_key {
	SORT_DEFAULT,
	SORT_SELF,
	SORT_TOTAL,
	SORT_BUSY,
	SORT_WAIT,
	SORT_BLAME,
	SORT_CALLS,
	SORT_NAME,
	SORT_KEY_COUNT,
};

const char *sort_key_name(enum sort_key key);

/* What a row is sorted by. A table leaves the keys that it lacks at 0, and so keeps its order. */
struct sort_values {
	const char *name;
	double figures[SORT_KEY_COUNT];
};

typedef struct sort_values sort_reader(const void *row, const void *context);

/* Names ascend; figures descend, with NAN last. Equal rows keep their order. */
#define SORT_ROWS(vector, key, reader, context)                                                    \
	sort_rows((vector)->items, (vector)->count, sizeof(*(vector)->items), key, reader, context)

void sort_rows(void *rows, size_t count, size_t size, enum sort_key key, sort_reader *read,
	       const void *context);

#endif
