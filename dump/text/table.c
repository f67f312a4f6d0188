#include "dump/text/page.h"

#include "dump/profile/utf8.h"

#include <stdlib.h>
#include <string.h>

#define GAP 2
#define MARGIN 2

/* Optional columns make way until names have this much room. */
#define COMFORTABLE_NAME 32
#define SHORTEST_NAME 10

struct layout {
	size_t count;
	int widths[TABLE_MAX_COLUMNS]; /* 0 for a column that is left out */
};

static size_t column_count(const struct table *table)
{
	size_t count = 0;

	while (count < TABLE_MAX_COLUMNS && table->columns[count].title)
		count++;
	return count;
}

void table_add_row(struct table *table, const char *const *cells)
{
	for (size_t i = 0; i < column_count(table); i++)
		VECTOR_PUSH(&table->cells, xstrdup(cells[i] ? cells[i] : ""));
}

static int natural_width(const struct table *table, size_t column, size_t count)
{
	int width = utf8_width(table->columns[column].title);
	bool informative = table->columns[column].kind != COLUMN_OPTIONAL;

	for (size_t i = column; i < table->cells.count; i += count) {
		const char *cell = table->cells.items[i];

		informative |= *cell && strcmp(cell, "-") != 0;
		if (utf8_width(cell) > width)
			width = utf8_width(cell);
	}
	return informative ? width : 0;
}

static struct layout lay_out(const struct table *table, int page_width)
{
	struct layout layout = {.count = column_count(table)};
	int excess = MARGIN + table->indent - GAP - page_width;
	int no_name = 0;
	int *name = &no_name;

	for (size_t i = 0; i < layout.count; i++) {
		layout.widths[i] = natural_width(table, i, layout.count);
		excess += layout.widths[i] > 0 ? layout.widths[i] + GAP : 0;
		if (table->columns[i].kind == COLUMN_NAME)
			name = &layout.widths[i];
	}
	for (size_t i = layout.count; i-- > 0 && excess > 0 && *name - excess < COMFORTABLE_NAME;) {
		enum column_kind kind = table->columns[i].kind;

		if ((kind == COLUMN_OPTIONAL || kind == COLUMN_BAR) && layout.widths[i] > 0) {
			excess -= layout.widths[i] + GAP;
			layout.widths[i] = 0;
		}
	}
	if (excess > 0 && *name > SHORTEST_NAME)
		*name = *name - excess > SHORTEST_NAME ? *name - excess : SHORTEST_NAME;
	return layout;
}

static void print_row(const struct table *table, const struct page *page,
		      const struct layout *layout, const char *const *cells, enum style style)
{
	int spaces = MARGIN + table->indent;

	for (size_t i = 0; i < layout->count; i++) {
		if (layout->widths[i] == 0)
			continue;
		enum column_kind kind = table->columns[i].kind;
		struct phrase cell = say_within(cells[i], layout->widths[i]);
		int padding = layout->widths[i] - utf8_width(cell.text);
		bool right = kind == COLUMN_FIGURE || kind == COLUMN_OPTIONAL;

		spaces += right ? padding : 0;
		if (*cell.text) {
			fprintf(page->out, "%*s", spaces, "");
			page_text(page,
				  kind == COLUMN_BAR && style == STYLE_PLAIN ? STYLE_GOOD : style,
				  cell.text);
			spaces = 0;
		}
		spaces += GAP + (right ? 0 : padding);
	}
	fputc('\n', page->out);
}

void table_print(struct table *table, const struct page *page, size_t total_rows)
{
	struct layout layout = lay_out(table, page->width);
	const char *titles[TABLE_MAX_COLUMNS];
	bool titled = false;
	size_t rows = 0;

	for (size_t i = 0; i < layout.count; i++) {
		titles[i] = table->columns[i].title;
		titled |= *titles[i] != '\0';
	}
	if (titled && table->cells.count > 0)
		print_row(table, page, &layout, titles, STYLE_FAINT);
	for (size_t i = 0; i < table->cells.count; i += layout.count, rows++)
		print_row(table, page, &layout, (const char *const *)table->cells.items + i,
			  STYLE_PLAIN);
	if (total_rows > rows)
		page_paragraph(
			page, STYLE_FAINT, say("%*s", MARGIN + table->indent, "").text,
			say("and %s more (--top N)", say_count((double)(total_rows - rows)).text)
				.text);
	FOR_EACH (cell, &table->cells)
		free(*cell);
	free(table->cells.items);
	table->cells = (__typeof__(table->cells)){0};
}
