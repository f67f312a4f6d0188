#include "dump/drill/sorting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct place {
	const char *name;
	double figure;
	size_t index;
};

const char *sort_key_name(enum sort_key key)
{
	static const char *const names[] = {"",     "self",  "total", "busy",
					    "wait", "blame", "calls", "name"};

	return names[key];
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left;
	const struct place *b = right;

	if (a->figure != b->figure)
		return a->figure < b->figure ? 1 : -1;
	return strcmp(a->name, b->name) ?: a->index < b->index ? -1 : 1;
}

void sort_rows(void *rows, size_t count, size_t size, enum sort_key key, sort_reader *read,
	       const void *context)
{
	if (key == SORT_DEFAULT || count < 2)
		return;
	char *copy = xmemdup(rows, count, size);
	struct place *places = xcalloc(count, sizeof(*places));

	for (size_t i = 0; i < count; i++) {
		struct sort_values values = read(copy + i * size, context);
		double figure = values.figures[key];

		places[i] = (struct place){key == SORT_NAME ? values.name : "",
					   isnan(figure) ? -INFINITY : figure, i};
	}
	qsort(places, count, sizeof(*places), compare_places);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)rows + i * size, copy + places[i].index * size, size);
	free(places);
	free(copy);
}
