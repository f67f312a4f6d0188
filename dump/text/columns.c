/* Prints any table of the summary, by its columns. The page's cells.js does the same. */
#include "dump/text/text.h"

#include <math.h>
#include <string.h>

#define BAR_WIDTH 24
#define LEVEL_BAR_WIDTH 10
#define WIDEST_TEXT 16

struct phrase say_parallelism(const json_t *row)
{
	double effective = number_at(row, "effective_parallelism");

	if (isnan(effective))
		return say("-");
	return say("%s/%s", say_mean(effective).text,
		   say_mean(number_at(row, "nominal_parallelism")).text);
}

/* The darker, the fewer threads were busy. */
static struct phrase say_levels(const json_t *levels)
{
	static const char *const shades[LEVEL_COUNT] = {"█", "▓", "▒", "░"};
	struct phrase bar = {""};
	char *end = bar.text;
	double sums_s[1 + LEVEL_COUNT] = {0};
	long drawn = 0;

	for (enum level level = 0; level < LEVEL_COUNT; level++)
		sums_s[1 + level] = sums_s[level] + number_at(levels, level_name(level));
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		for (; drawn <
		       lround(LEVEL_BAR_WIDTH * share_of(sums_s[1 + level], sums_s[LEVEL_COUNT]));
		     drawn++)
			end = stpcpy(end, shades[level]);
	return bar;
}

static double share_of_whole(const struct summary_column *column, const json_t *row,
			     const json_t *holder)
{
	const json_t *whole = value_at(holder, column->whole) ?: value_at(row, column->whole);

	return share_of(number_at(row, column->key), json_number_value(whole));
}

static struct word say_figure(const struct summary_column *column, const json_t *row,
			      const json_t *holder)
{
	double number = number_at(row, column->key);

	/* A column of nothing is left out. */
	if (isnan(number) || (column->optional && column->unit == UNIT_TIME && number == 0))
		return say_number(NAN);
	if (column->whole)
		return say_percent(share_of_whole(column, row, holder));
	switch (column->unit) {
	case UNIT_TIME:
		return say_seconds(row, column->key);
	case UNIT_COUNT:
		return say_count(number);
	case UNIT_SHARE:
		return say_percent(number);
	case UNIT_SPEEDUP:
		return say_speedup(number);
	default:
		return say_number(number);
	}
}

static struct phrase say_cell(const struct summary_column *column, const json_t *row,
			      const json_t *holder)
{
	const json_t *value = value_at(row, column->key);

	if (column->unless && json_is_true(value_at(row, column->unless)))
		return say("%s", column->unless);
	if (column->unit == UNIT_ID && number_at(row, "count") > 1)
		return say("×%s", say_count(number_at(row, "count")).text);
	switch (column->unit) {
	case UNIT_NAME:
		return say("%s", json_string_value(value) ?: "-");
	case UNIT_TEXT:
		return say_within(json_string_value(value) ?: "-", WIDEST_TEXT);
	case UNIT_PARALLELISM:
		return say_parallelism(row);
	case UNIT_LEVELS:
		return say_levels(value);
	case UNIT_BAR:
		return say_bar(share_of_whole(column, row, holder), BAR_WIDTH);
	default:
		return say("%s", say_figure(column, row, holder).text);
	}
}

static enum column_kind kind_of(const struct summary_column *column)
{
	if (column->unit == UNIT_NAME)
		return COLUMN_NAME;
	if (column->unit == UNIT_TEXT)
		return COLUMN_TEXT;
	if (column->unit == UNIT_BAR || column->unit == UNIT_LEVELS)
		return COLUMN_BAR;
	return column->optional ? COLUMN_OPTIONAL : COLUMN_FIGURE;
}

void print_rows(const struct page *page, const struct excerpt *listing)
{
	const struct summary_column *columns[TABLE_MAX_COLUMNS];
	struct table table = {.indent = listing->indent};
	size_t count = 0;

	FOR_EACH_COLUMN (column, listing->columns) {
		if (!column->title || column->least > listing->medium || count == TABLE_MAX_COLUMNS)
			continue;
		table.columns[count] = (struct column){column->title, kind_of(column)};
		columns[count++] = column;
	}
	for (size_t row = 0; row < listing->shown; row++)
		for (size_t i = 0; i < count; i++)
			VECTOR_PUSH(&table.cells,
				    xstrdup(say_cell(columns[i], json_array_get(listing->rows, row),
						     listing->holder)
						    .text));
	table_print(&table, page, listing->total);
}

json_t *notable_rows(const struct report *report, const struct summary_table *table,
		     enum medium medium)
{
	json_t *rows = summary_rows(report->summary, table, report->inquiry);
	json_t *notable = json_array();
	size_t index;
	json_t *row;

	json_array_foreach (rows, index, row)
		if (!table->is_notable ||
		    table->is_notable(row, report->summary, medium, report->page->chosen_rows))
			json_array_append(notable, row);
	return notable;
}

void print_table(const struct report *report, const struct summary_table *table, enum medium medium)
{
	json_t *rows = notable_rows(report, table, medium);
	size_t count = json_array_size(rows);
	/* The first screen counts the rest only where no row is too small to count. */
	bool counts_rest = medium == MEDIUM_SECTION || !table->is_notable;

	if (count > 0 || (medium == MEDIUM_SECTION && table->empty))
		page_heading(report->page, table->title, count > 0 ? table->note : table->empty);
	print_rows(report->page, &(struct excerpt){table->columns, rows, report->summary, medium,
						   .shown = page_rows(report->page, count,
								      table->rows_shown[medium]),
						   .total = counts_rest ? count : 0});
	json_decref(rows);
}
