/* Lays text out for a terminal: colour, wrapping, bars and tables. */
#ifndef QPROF_DUMP_PAGE_H
#define QPROF_DUMP_PAGE_H

#include "dump/analysis/short_names.h"
#include "dump/options.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_GOOD,
	STYLE_BAD,
	STYLE_CAUTION,
};

struct page {
	FILE *out;
	int width;
	bool color;
	int top;          /* --top, or 0 */
	bool chosen_rows; /* by --top or --sort, so small ones are shown too */
};

/* Respects --color, NO_COLOR, COLUMNS and whether `out` is a terminal. */
struct page page_open(FILE *out, const struct options *options);

/* How many of `count` rows to show. */
size_t page_rows(const struct page *page, size_t count, size_t by_default);

void page_text(const struct page *page, enum style style, const char *text);

/* A blank line, the title, and a note on it, which may be NULL. */
void page_heading(const struct page *page, const char *title, const char *note);

/* Wraps `text` after `lead`, and indents the later lines by as much. */
void page_paragraph(const struct page *page, enum style style, const char *lead, const char *text);

/* A bar of `share` of `width` characters, which is at most 40. */
struct phrase say_bar(double share, int width);

/* Cuts the end off text that is wider than this. */
struct phrase say_start(const char *text, int width);

#define TABLE_MAX_COLUMNS 16

enum column_kind {
	COLUMN_FIGURE,   /* aligned right */
	COLUMN_OPTIONAL, /* the same, but left out if the page is narrow or all its cells are "-" */
	COLUMN_TEXT,     /* aligned left */
	COLUMN_NAME,     /* the same, but shortened to fit; one at most */
	COLUMN_BAR,      /* coloured, and left out if the page is narrow */
};

struct column {
	const char *title;
	enum column_kind kind;
};

/* Give the columns, and leave the rest zero. With no titles (all ""), there is no header. */
struct table {
	struct column columns[TABLE_MAX_COLUMNS];
	int indent;
	VECTOR(char *) cells;
};

/* Takes a string for each column. */
#define TABLE_ROW(table, ...) table_add_row(table, (const char *[TABLE_MAX_COLUMNS]){__VA_ARGS__})
void table_add_row(struct table *table, const char *const *cells);

/* Prints the rows, says so if they are fewer than `total_rows`, and frees them. */
void table_print(struct table *table, const struct page *page, size_t total_rows);

#endif
