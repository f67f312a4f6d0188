#include "dump/summary/summary.h"

#include <math.h>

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
