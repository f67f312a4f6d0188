#include "dedicated/write/writer.h"

#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text)
{
	json_t *value = text ? json_string(text) : json_null();

	if (value || !text)
		return value;

	char *escaped = xcalloc(strlen(text) * strlen("\\xff") + 1, 1);
	char *end = escaped;

	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		end += sprintf(end, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
	value = json_string(escaped);
	free(escaped);
	return value;
}

json_t *json_numbers(const int64_t *numbers, size_t count)
{
	json_t *row = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(row, json_integer(numbers[i]));
	return row;
}

json_t *json_ids(const int32_t *ids, size_t count)
{
	json_t *row = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(row, json_integer(ids[i]));
	return row;
}

int64_t plausible(int64_t value)
{
	return value > 0 && value < (1LL << 53) ? value : 0;
}

int64_t moment_in_run(const struct facts *facts, uint64_t time_ns)
{
	uint64_t since_ns = time_ns > facts->start_ns ? time_ns - facts->start_ns : 0;

	return (int64_t)(since_ns < facts->series.duration_ns ? since_ns
							      : facts->series.duration_ns);
}

static int put_bytes(const char *bytes, size_t count, void *out)
{
	return fwrite_unlocked(bytes, 1, count, out) == count ? 0 : -1;
}

static void write_value(struct writer *writer, json_t *value)
{
	json_dump_callback(value, put_bytes, writer->out, JSON_COMPACT | JSON_ENCODE_ANY);
	json_decref(value);
}

static void write_key(struct writer *writer, const char *key)
{
	fprintf(writer->out, "%s\n\"%s\":", writer->member_count++ ? "," : "{", key);
}

void write_member(struct writer *writer, const char *key, json_t *value)
{
	write_key(writer, key);
	write_value(writer, value);
}

void write_array_begin(struct writer *writer, const char *key)
{
	write_key(writer, key);
	fputc('[', writer->out);
}

void write_element(struct writer *writer, size_t index, json_t *value)
{
	fputs(index ? ",\n" : "\n", writer->out);
	write_value(writer, value);
}

void write_array_end(struct writer *writer)
{
	fputc(']', writer->out);
}
