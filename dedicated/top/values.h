/* Reads the summary. What is missing or null gives NAN, "" or no rows. */
#ifndef QPROF_TOP_VALUES_H
#define QPROF_TOP_VALUES_H

#include <jansson.h>
#include <math.h>

static inline double number_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

#define FOR_EACH_ROW(row, object, key)                                                             \
	for (size_t row##_index = 0;                                                               \
	     ((row) = json_array_get(json_object_get(object, key), row##_index)); row##_index++)

#endif
