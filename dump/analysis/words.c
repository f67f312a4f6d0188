#include "dump/analysis/words.h"

#include "dump/profile/utf8.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct word say_figure(double figure, int decimals, const char *unit)
{
	struct word word = {"-"};

	if (isfinite(figure))
		snprintf(word.text, sizeof(word.text), "%.*f%s", decimals, figure, unit);
	return word;
}

/* The decimals that give three digits. */
static int decimals_for(double figure)
{
	return (figure < 99.95) + (figure < 9.995);
}

struct word say_time(double ns)
{
	static const char *const units[] = {" ns", " µs", " ms", " s"};
	size_t unit = 0;

	if (fabs(ns) < 0.5)
		return (struct word){"0"};
	for (; fabs(ns) >= 999.5 && unit + 1 < ARRAY_LENGTH(units); unit++)
		ns /= 1000;
	return say_figure(ns, unit == 0 ? 0 : decimals_for(fabs(ns)), units[unit]);
}

struct word say_count(double count)
{
	struct word digits = say_figure(count, 0, "");
	struct word word = {""};
	size_t length = strlen(digits.text);

	if (!(count >= 0 && count < 1e18))
		return digits;
	for (size_t from = 0, to = 0; from < length; from++) {
		if (from > 0 && (length - from) % 3 == 0)
			word.text[to++] = ',';
		word.text[to++] = digits.text[from];
	}
	return word;
}

struct word say_percent(double share)
{
	return say_figure(100 * share, share >= 0.0005 && share < 0.0095, "%");
}

struct word say_number(double number)
{
	return say_figure(number, fabs(number - round(number)) >= 0.05, "");
}

struct word say_mean(double number)
{
	return say_figure(number, decimals_for(number), "");
}

struct word say_speedup(double factor)
{
	return say_figure(factor, (factor < 9.95) + (factor < 1.195), "×");
}

struct phrase say(const char *format, ...)
{
	struct phrase phrase;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, arguments);
	va_end(arguments);
	utf8_repair(phrase.text, strlen(phrase.text));
	return phrase;
}

struct phrase say_amount(double count, const char *noun)
{
	struct word number = count >= 100 ? say_count(count) : say_number(count);

	return say("%s %s%s", number.text, noun, strcmp(number.text, "1") == 0 ? "" : "s");
}

struct phrase say_place(const struct profile *profile, const char *name, int32_t file, int32_t line)
{
	const char *path = file_path(profile, file);

	if (!path || line <= 0)
		return say("%s", name);
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	if (strstr(name, say("%s:", base).text))
		return say("%s", name);
	return say("%s (%s:%d)", name, base, line);
}

struct phrase say_function(const struct profile *profile, int32_t function)
{
	if (function < 0)
		return say("%s", function_name(profile, function));
	const struct function *entry = &profile->functions.items[function];

	return say_place(profile, entry->name, entry->file, entry->line);
}

struct phrase say_location(const struct profile *profile, int32_t location)
{
	if (location < 0 || profile->locations.items[location].line <= 0)
		return say_function(profile, location_function(profile, location));
	const struct location *place = &profile->locations.items[location];

	return say_place(profile, function_name(profile, place->function), place->file,
			 place->line);
}

struct phrase say_object(const struct profile *profile, int32_t object)
{
	const struct object *entry = &profile->objects.items[object];

	return say_place(profile, entry->name, entry->file, entry->line);
}

bool has_symbol(const char *function_name)
{
	return !strstr(function_name, "+0x");
}
