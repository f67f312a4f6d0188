#include "dump/summary/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *summary_number(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

json_t *summary_count(double count)
{
	return fabs(count) < 0x1p63 ? json_integer((json_int_t)count) : summary_number(count);
}

json_t *summary_seconds(double ns)
{
	return summary_number(round(ns) / NS_PER_S);
}

void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value ? value : json_null());
}

void put_text(json_t *object, const char *key, const char *text)
{
	put(object, key, json_string(text));
}

void put_seconds(json_t *object, const char *key, double ns)
{
	put(object, key, summary_seconds(ns));
}

void put_parallelism(json_t *object, const struct parallelism *parallelism)
{
	put(object, "effective_parallelism", summary_number(mean_effective(parallelism)));
	put(object, "nominal_parallelism", summary_number(mean_nominal(parallelism)));
}

void put_source(json_t *object, const struct profile *profile, int32_t file, int32_t line)
{
	put_text(object, "file", file_path(profile, file));
	put(object, "line", line > 0 ? json_integer(line) : NULL);
}

void put_location(json_t *object, const struct profile *profile, int32_t location)
{
	const struct location *place = location < 0 ? NULL : &profile->locations.items[location];

	put_text(object, "function", place ? function_name(profile, place->function) : NULL);
	put_source(object, profile, place ? place->file : PROFILE_NONE, place ? place->line : 0);
}

void put_labelled_location(json_t *object, const struct profile *profile, int32_t location)
{
	put_location(object, profile, location);
	put_text(object, "label", say_location(profile, location).text);
}

json_t *summary_location(const struct profile *profile, int32_t location)
{
	if (location < 0)
		return json_null();
	json_t *object = json_object();

	put_location(object, profile, location);
	return object;
}

json_t *add_entry(json_t *array)
{
	json_t *entry = json_object();

	json_array_append_new(array, entry);
	return entry;
}

json_t *summary_texts(const string_list *texts)
{
	json_t *array = json_array();

	FOR_EACH (text, texts)
		json_array_append_new(array, json_string(*text));
	return array;
}

json_t *member_at(const json_t *object, const char *key, size_t length)
{
	if (!key[length])
		return json_object_get(object, key);

	char *whole = xasprintf("%.*s", (int)length, key);
	json_t *member = json_object_get(object, whole);

	free(whole);
	return member;
}

json_t *value_at(const json_t *object, const char *path)
{
	size_t length = strcspn(path, ".");
	json_t *value = json_is_array(object) ? json_array_get(object, strtoul(path, NULL, 10))
					      : member_at(object, path, length);

	return value && path[length] ? value_at(value, path + length + 1) : value;
}

double number_at(const json_t *object, const char *path)
{
	const json_t *value = value_at(object, path);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *text_at(const json_t *object, const char *path)
{
	return json_string_value(value_at(object, path)) ?: "";
}

struct word say_seconds(const json_t *object, const char *path)
{
	return say_time(round(number_at(object, path) * NS_PER_S));
}
