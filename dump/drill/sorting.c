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

struct sort_values times_sort_values(const char *name, const struct times *self,
				     const struct times *total)
{
	return (struct sort_values){name,
				    {[SORT_SELF] = self->normalized_ns,
				     [SORT_TOTAL] = total->normalized_ns,
				     [SORT_BUSY] = self->state_ns[STATE_BUSY],
				     [SORT_WAIT] = self->wait_ns,
				     [SORT_BLAME] = self->blame_ns}};
}

static struct sort_values read_function(const void *row, const void *profile)
{
	const struct function_row *function = row;
	struct sort_values values = times_sort_values(function_name(profile, function->function),
						      &function->self, &function->total);

	values.figures[SORT_CALLS] = function->calls;
	return values;
}

static struct sort_values read_object(const void *row, const void *context)
{
	const struct analysis *analysis = context;
	const struct object_row *object = &analysis->objects.rows[*(const int32_t *)row];

	return (struct sort_values){analysis->profile->objects.items[object->object].name,
				    {[SORT_TOTAL] = object->normalized_ns,
				     [SORT_WAIT] = object->wait_ns,
				     [SORT_CALLS] = object->acquisitions}};
}

static struct sort_values read_thread(const void *row, const void *context)
{
	const struct thread_row *thread = row;
	const double *state_ns = thread->state_ns;

	(void)context;
	return (struct sort_values){thread->name,
				    {[SORT_BUSY] = state_ns[STATE_BUSY],
				     [SORT_WAIT] = state_ns[STATE_SPINNING] +
						   state_ns[STATE_READY] +
						   state_ns[STATE_BLOCKED]}};
}

void analysis_sort(struct analysis *analysis, enum sort_key key)
{
	SORT_ROWS(&analysis->functions, key, read_function, analysis->profile);
	SORT_ROWS(&analysis->objects.ranked, key, read_object, analysis);
	SORT_ROWS(&analysis->threads, key, read_thread, NULL);
	SORT_ROWS(&analysis->groups, key, read_thread, NULL);
}
