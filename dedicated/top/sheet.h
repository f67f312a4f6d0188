/* Lines of styled text, which a screen draws or a stream gets plainly. */
#ifndef QPROF_TOP_SHEET_H
#define QPROF_TOP_SHEET_H

#include "lib/common/memory.h"

#include <stdbool.h>
#include <stdio.h>

enum ink {
	INK_PLAIN,
	INK_STRONG,
	INK_FAINT,
	INK_SORTED,
	INK_GOOD,
	INK_BAD,
	INK_CAUTION,
	INK_COUNT,
};

struct span {
	char *text; /* printable */
	enum ink ink;
};

struct line {
	VECTOR(struct span) spans;
	int width; /* in the terminal's columns, as all widths here */
	bool is_selected;
};

struct sheet {
	int width;
	VECTOR(struct line) lines;
};

/* Begins a line. The pointer lasts until the next. */
struct line *sheet_line(struct sheet *sheet);

/* These add to the last line, and end with "…" what does not fit. */
void sheet_add(struct sheet *sheet, enum ink ink, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Leaves `reserved` columns of the line free, and pads the text up to them. */
void sheet_fill(struct sheet *sheet, enum ink ink, const char *text, int reserved);

/* Wraps the text over new lines, at most `most_lines`. */
void sheet_paragraph(struct sheet *sheet, enum ink ink, int indent, const char *text,
		     int most_lines);

/* What is left of the last line. */
int sheet_room(const struct sheet *sheet);

int text_width(const char *text);

void sheet_print(const struct sheet *sheet, FILE *out);
void sheet_free(struct sheet *sheet);

#endif
