#include "dump/profile/reader.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_missing(const json_t *json)
{
	return !json || json_is_null(json);
}

void reader_fail(struct reader *reader, const char *name, const char *complaint)
{
	char position[32] = "";

	if (reader->position >= 0)
		snprintf(position, sizeof(position), "[%" PRId64 "]", reader->position);
	problem_set(reader->problem, "inconsistent profile: %s%s: %s %s", reader->table, position,
		    name, complaint);
}

static size_t array_length(struct reader *reader, const json_t *array, const char *name)
{
	if (!is_missing(array) && !json_is_array(array))
		reader_fail(reader, name, "is not an array");
	return json_array_size(array);
}

void read_entries(struct reader *reader, const json_t *parent, const char *key, entry_reader *read)
{
	const json_t *array = json_object_get(parent, key);
	size_t length = array_length(reader, array, key);
	struct reader inner = {reader->profile, reader->problem, key, 0};

	for (; (size_t)inner.position < length && !reader->problem->found; inner.position++)
		read(&inner, json_array_get(array, (size_t)inner.position));
}

static void read_row(struct reader *reader, const struct row *row, size_t columns, row_reader *read)
{
	if (row->length < columns)
		reader_fail(reader, "the row", "is too short");
	else
		read(reader, row);
}

void read_nested_rows(struct reader *reader, const json_t *parent, const char *key, size_t columns,
		      row_reader *read)
{
	const json_t *array = json_object_get(parent, key);
	size_t length = array_length(reader, array, key);

	for (size_t i = 0; i < length && !reader->problem->found; i++) {
		struct reader inner = {reader->profile, reader->problem, key, (int64_t)i};
		const json_t *row = json_array_get(array, i);

		read_row(&inner, &(struct row){row, NULL, json_array_size(row)}, columns, read);
	}
}

void read_rows(struct reader *reader, const struct rows *rows, const char *name, size_t columns,
	       row_reader *read)
{
	for (size_t i = 0; i < rows->ends.count && !reader->problem->found; i++) {
		struct reader inner = {reader->profile, reader->problem, name, (int64_t)i};
		size_t start = i > 0 ? rows->ends.items[i - 1] : 0;
		struct row row = {NULL, rows->cells.items + start, rows->ends.items[i] - start};

		read_row(&inner, &row, columns, read);
	}
}

const json_t *read_section(struct reader *reader, const json_t *parent, const char *key)
{
	const json_t *section = json_object_get(parent, key);

	if (!is_missing(section) && !json_is_object(section))
		reader_fail(reader, key, "is not an object");
	reader->table = key;
	return json_is_object(section) ? section : NULL;
}

struct value value_of(const json_t *json, const char *name)
{
	struct value value = {name, json_integer_value(json), VALUE_OTHER};

	if (is_missing(json))
		value.type = VALUE_MISSING;
	else if (json_is_integer(json) ||
		 (json_is_real(json) && integer_from_real(json_real_value(json), &value.number)))
		value.type = VALUE_INTEGER;
	return value;
}

struct value field(const json_t *object, const char *key)
{
	return value_of(json_object_get(object, key), key);
}

struct value cell(const struct row *row, size_t column, const char *name)
{
	if (row->array)
		return value_of(json_array_get(row->array, column), name);
	if (column >= row->length)
		return value_of(NULL, name);
	return (struct value){name, row->cells[column], VALUE_INTEGER};
}

int64_t read_integer(struct reader *reader, struct value value, int64_t lowest, int64_t highest)
{
	char complaint[64] = "is not an integer";

	if (value.type != VALUE_OTHER) {
		if (value.number >= lowest && value.number <= highest)
			return value.number;
		snprintf(complaint, sizeof(complaint), "%" PRId64 " is out of range", value.number);
	}
	reader_fail(reader, value.name, complaint);
	return lowest;
}

int64_t read_amount(struct reader *reader, struct value value)
{
	return read_integer(reader, value, 0, MAX_AMOUNT);
}

int32_t read_small(struct reader *reader, struct value value)
{
	return (int32_t)read_integer(reader, value, INT32_MIN, INT32_MAX);
}

int32_t read_index(struct reader *reader, struct value value, size_t count)
{
	if (value.type == VALUE_MISSING)
		reader_fail(reader, value.name, "is missing");
	return (int32_t)read_integer(reader, value, 0, (int64_t)count - 1);
}

int32_t read_optional(struct reader *reader, struct value value, size_t count)
{
	if (value.type == VALUE_MISSING)
		return PROFILE_NONE;
	return (int32_t)read_integer(reader, value, PROFILE_NONE, (int64_t)count - 1);
}

index_list read_indexes(struct reader *reader, const json_t *array, const char *name, size_t count)
{
	index_list list = {0};
	size_t length = array_length(reader, array, name);

	for (size_t i = 0; i < length; i++)
		VECTOR_PUSH(&list,
			    read_index(reader, value_of(json_array_get(array, i), name), count));
	return list;
}

const char *read_text(struct reader *reader, const json_t *string, const char *name)
{
	if (json_is_string(string))
		return profile_keep_string(reader->profile, json_string_value(string),
					   json_string_length(string));
	if (!is_missing(string))
		reader_fail(reader, name, "is not a string");
	return "";
}

const char *read_string(struct reader *reader, const json_t *object, const char *key)
{
	return read_text(reader, json_object_get(object, key), key);
}

bool read_flag(const json_t *object, const char *key)
{
	const json_t *flag = json_object_get(object, key);

	return json_is_true(flag) || json_number_value(flag) != 0;
}
