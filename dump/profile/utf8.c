#include "dump/profile/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static bool is_continuation(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The length of the character at `text`, or 0 if it is not valid. */
static size_t decode(const char *text, size_t available, uint32_t *character)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	unsigned char lead = (unsigned char)*text;

	*character = lead;
	if (lead < 0x80)
		return 1;
	size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);

	if (lead < 0xc0 || lead > 0xf4 || length > available)
		return 0;
	*character = lead & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if (!is_continuation(text[i]))
			return 0;
		*character = *character << 6 | ((unsigned char)text[i] & 0x3fU);
	}
	bool surrogate = *character >= 0xd800 && *character <= 0xdfff;

	return surrogate || *character < smallest[length] || *character > 0x10ffff ? 0 : length;
}

static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

void utf8_repair(char *text, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		uint32_t character;

		if ((unsigned char)text[at] < 0x80)
			continue;
		size_t bytes = decode(text + at, length - at, &character);

		if (bytes == 0)
			text[at] = '?';
		else
			at += bytes - 1;
	}
}

void utf8_make_printable(char *text, size_t length)
{
	for (size_t at = 0; at < length;) {
		uint32_t character;
		size_t bytes = decode(text + at, length - at, &character);

		if (bytes == 0)
			text[at] = '?';
		else if (is_control(character))
			memset(text + at, '?', bytes);
		else
			at += bytes;
	}
}

int utf8_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += !is_continuation(*text);
	return width;
}

const char *utf8_skip(const char *text, int characters)
{
	for (; *text && characters > 0; characters--) {
		text++;
		while (is_continuation(*text))
			text++;
	}
	return text;
}
