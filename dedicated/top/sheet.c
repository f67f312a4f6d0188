#include "dedicated/top/sheet.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define ELLIPSIS "…"

struct glyph {
	size_t bytes;
	int width; /* -1 if it cannot be printed */
};

static struct glyph next_glyph(const char *text)
{
	mbstate_t state = {0};
	wchar_t character;
	size_t bytes = mbrtowc(&character, text, MB_CUR_MAX, &state);

	return bytes > MB_CUR_MAX ? (struct glyph){1, -1}
				  : (struct glyph){bytes, wcwidth(character)};
}

/* The bytes of the longest start of the text that fits. `width` becomes what that takes. */
static size_t fit(const char *text, int *width)
{
	const char *at = text;
	int used = 0;

	while (*at) {
		struct glyph glyph = next_glyph(at);

		if (used + abs(glyph.width) > *width)
			break;
		used += abs(glyph.width);
		at += glyph.bytes;
	}
	*width = used;
	return at - text;
}

int text_width(const char *text)
{
	int width = INT_MAX - 2;

	fit(text, &width);
	return width;
}

static void make_printable(char *text)
{
	char *end = text;

	for (const char *at = text; *at;) {
		struct glyph glyph = next_glyph(at);

		if (glyph.width < 0)
			*end++ = '?';
		else
			end = (char *)memmove(end, at, glyph.bytes) + glyph.bytes;
		at += glyph.bytes;
	}
	*end = '\0';
}

struct line *sheet_line(struct sheet *sheet)
{
	VECTOR_PUSH(&sheet->lines, {.width = 0});
	return &sheet->lines.items[sheet->lines.count - 1];
}

int sheet_room(const struct sheet *sheet)
{
	return sheet->width - sheet->lines.items[sheet->lines.count - 1].width;
}

static void add_within(struct sheet *sheet, enum ink ink, const char *text, int room)
{
	struct line *line = &sheet->lines.items[sheet->lines.count - 1];

	if (room <= 0)
		return;
	int width = room;
	size_t bytes = fit(text, &width);
	bool is_cut = text[bytes];

	if (is_cut) {
		width = room - 1;
		bytes = fit(text, &width);
	}
	char *kept = xasprintf("%.*s%s", (int)bytes, text, is_cut ? ELLIPSIS : "");

	make_printable(kept);
	VECTOR_PUSH(&line->spans, {kept, ink});
	line->width += width + is_cut;
}

void sheet_add(struct sheet *sheet, enum ink ink, const char *format, ...)
{
	char text[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	add_within(sheet, ink, text, sheet_room(sheet));
}

void sheet_fill(struct sheet *sheet, enum ink ink, const char *text, int reserved)
{
	add_within(sheet, ink, text, sheet_room(sheet) - reserved);
	if (sheet_room(sheet) > reserved)
		sheet_add(sheet, INK_PLAIN, "%*s", sheet_room(sheet) - reserved, "");
}

void sheet_paragraph(struct sheet *sheet, enum ink ink, int indent, const char *text,
		     int most_lines)
{
	for (; *text && most_lines > 0; most_lines--) {
		sheet_line(sheet);
		sheet_add(sheet, INK_PLAIN, "%*s", indent, "");
		int width = sheet_room(sheet);
		size_t bytes = fit(text, &width);
		const char *space = text[bytes] ? memrchr(text, ' ', bytes + 1) : NULL;

		if (most_lines == 1 || !bytes)
			bytes = strlen(text);
		else if (space)
			bytes = space - text;
		sheet_add(sheet, ink, "%.*s", (int)bytes, text);
		text += bytes + (text[bytes] == ' ');
	}
}

void sheet_print(const struct sheet *sheet, FILE *out)
{
	for (size_t i = 0; i < sheet->lines.count; i++) {
		const struct line *line = &sheet->lines.items[i];
		size_t count = line->spans.count;

		while (count > 0 && !line->spans.items[count - 1]
					     .text[strspn(line->spans.items[count - 1].text, " ")])
			count--;
		for (size_t k = 0; k < count; k++)
			fputs(line->spans.items[k].text, out);
		fputc('\n', out);
	}
}

void sheet_free(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->lines.count; i++) {
		struct line *line = &sheet->lines.items[i];

		for (size_t k = 0; k < line->spans.count; k++)
			free(line->spans.items[k].text);
		free(line->spans.items);
	}
	free(sheet->lines.items);
}
