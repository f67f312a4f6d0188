#include "dedicated/top/panels.h"

#include "dedicated/top/feed.h"
#include "dedicated/top/values.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FIGURE_WIDTH 10
#define NARROWEST_NAME 28
#define MOST_COLUMNS 4

enum scale {
	OF_WALL,     /* a percentage of the wall time */
	OF_CAPACITY, /* and of the CPU time that was available */
	MEAN,        /* seconds for each second: threads at once */
	SPEEDUP,
};

struct column {
	const char *title, *key;
	enum scale scale;
};

/* The first column is the order of the summary, and the last to go when there is no room. */
static const struct panel_kind {
	const char *title, *key, *name_key, *none;
	struct column columns[MOST_COLUMNS];
	char *filter, *section; /* options of qprof-dump */
} kinds[PANEL_COUNT] = {
	[PANEL_FINDINGS] = {"Findings",
			    "findings",
			    "title",
			    "none",
			    {{"if fixed", "predicted_speedup", SPEEDUP},
			     {"CPU lost", "lost_cpu_s", OF_CAPACITY}},
			    NULL,
			    NULL},
	[PANEL_LOCKS] = {"Locks and waits",
			 "objects",
			 "label",
			 "no thread waited for one",
			 {{"CPU lost", "lost_cpu_s", OF_CAPACITY},
			  {"waiters", "wait_s", MEAN},
			  {"held", "held_s", OF_WALL}},
			 "--object",
			 "--objects"},
	[PANEL_FUNCTIONS] = {"Functions",
			     "functions",
			     "label",
			     "none seen",
			     {{"self", "self_normalized_s", OF_WALL},
			      {"total", "total_normalized_s", OF_WALL},
			      {"waiting", "self_wait_s", MEAN},
			      {"blamed", "blame_s", MEAN}},
			     "--focus",
			     "--top-down"},
	[PANEL_THREADS] = {"Threads",
			   "threads",
			   "name",
			   "none seen",
			   {{"busy", "busy_s", OF_WALL},
			    {"blocked", "blocked_s", OF_WALL},
			    {"ready", "ready_s", OF_WALL},
			    {"spinning", "spin_s", OF_WALL}},
			   "--thread",
			   "--top-down"},
};

static int column_count(const struct panel_kind *kind)
{
	int count = 0;

	while (count < MOST_COLUMNS && kind->columns[count].key)
		count++;
	return count;
}

struct ranked_row {
	const json_t *row;
	double figure;
	size_t place;
};

static int compare_rows(const void *left, const void *right)
{
	const struct ranked_row *one = left;
	const struct ranked_row *other = right;

	if (one->figure != other->figure)
		return one->figure > other->figure ? -1 : 1;
	return one->place < other->place ? -1 : 1;
}

static bool has_figures(const struct panel_kind *kind, const json_t *row)
{
	for (int i = 0; i < column_count(kind); i++) {
		if (number_of(row, kind->columns[i].key) > 0)
			return true;
	}
	return false;
}

void panel_fill(struct panel *panel, const json_t *summary, size_t most_rows)
{
	const struct panel_kind *kind = &kinds[panel->id];
	VECTOR(struct ranked_row) ranked = {0};
	const json_t *row;

	FOR_EACH_ROW (row, summary, kind->key) {
		double figure = number_of(row, kind->columns[panel->sort_column].key);

		if (has_figures(kind, row))
			VECTOR_PUSH(&ranked, {row, isnan(figure) ? -1 : figure, ranked.count});
	}
	if (panel->sort_column > 0 && ranked.count > 1)
		qsort(ranked.items, ranked.count, sizeof(*ranked.items), compare_rows);
	panel->is_cut = json_array_size(json_object_get(summary, kind->key)) >= most_rows;
	panel->rows.count = 0;
	for (size_t i = 0; i < ranked.count; i++)
		VECTOR_PUSH(&panel->rows, ranked.items[i].row);
	free(ranked.items);
}

void panel_shift_sort(struct panel *panel, int step)
{
	int count = column_count(&kinds[panel->id]);

	panel->sort_column = (panel->sort_column + count + step) % count;
	panel->first_shown = 0;
}

char *panel_row_identity(const struct panel *panel, const json_t *row)
{
	return panel->id == PANEL_THREADS ? xasprintf("%.0f", number_of(row, "tid"))
					  : xstrdup(text_of(row, kinds[panel->id].name_key));
}

/* A regular expression for this text alone. */
static char *exact_pattern(const char *text)
{
	char *pattern = xcalloc(2 * strlen(text) + sizeof("^$"), 1);
	char *end = pattern;

	*end++ = '^';
	for (; *text; text++) {
		if (strchr(".[\\()*+?{|^$", *text))
			*end++ = '\\';
		*end++ = *text;
	}
	*end = '$';
	return pattern;
}

void panel_detail_options(const struct panel *panel, const json_t *row,
			  char *options[MOST_DETAIL_OPTIONS])
{
	const struct panel_kind *kind = &kinds[panel->id];

	memset(options, 0, MOST_DETAIL_OPTIONS * sizeof(*options));
	if (!kind->filter)
		return;
	options[0] = xstrdup(kind->section);
	options[1] = xstrdup(kind->filter);
	options[2] = panel->id == PANEL_THREADS ? panel_row_identity(panel, row)
						: exact_pattern(text_of(row, "name"));
}

static void draw_figure(const struct column *column, const json_t *row, const json_t *summary,
			struct sheet *sheet)
{
	double figure = number_of(row, column->key);
	double whole = column->scale == OF_CAPACITY
			       ? number_of(json_object_get(summary, "ledger"), "capacity_s")
			       : number_of(summary, "wall_s");

	if (!(figure > 0) || !(whole > 0))
		sheet_add(sheet, INK_FAINT, "%*s", FIGURE_WIDTH, figure == 0 ? "0" : "-");
	else if (column->scale == SPEEDUP)
		sheet_add(sheet, INK_STRONG, "%*.*f×", FIGURE_WIDTH - 1, figure < 1.15 ? 2 : 1,
			  figure);
	else if (column->scale == MEAN)
		sheet_add(sheet, INK_PLAIN, "%*.2f", FIGURE_WIDTH, figure / whole);
	else
		sheet_add(sheet, INK_PLAIN, "%*.*f%%", FIGURE_WIDTH - 1, figure < whole / 100,
			  100 * figure / whole);
}

static char *row_name(const struct panel *panel, const json_t *row)
{
	const char *name = text_of(row, kinds[panel->id].name_key);

	if (panel->id == PANEL_THREADS)
		return xasprintf("  %.0f %s", number_of(row, "tid"), name);
	if (panel->id == PANEL_LOCKS)
		return xasprintf("  %s %s", text_of(row, "kind"), name);
	return xasprintf("  %s", name);
}

static void scroll_to(struct panel *panel, size_t count, const json_t *selected)
{
	size_t first = selected ? MIN(panel->first_shown, panel->rows.count - count) : 0;

	for (size_t i = 0; i < panel->rows.count && count > 0; i++) {
		if (panel->rows.items[i] == selected)
			first = i < first ? i : i >= first + count ? i + 1 - count : first;
	}
	panel->first_shown = first;
}

static void draw_titles(const struct panel *panel, int first, int end, struct sheet *sheet)
{
	for (int i = first; i < end; i++) {
		const char *title = kinds[panel->id].columns[i].title;
		bool is_sorted = i == panel->sort_column;

		sheet_add(sheet, INK_PLAIN, "%*s", FIGURE_WIDTH - text_width(title) - is_sorted,
			  "");
		sheet_add(sheet, is_sorted ? INK_SORTED : INK_FAINT, "%s%s", is_sorted ? "▾" : "",
			  title);
	}
}

void panel_draw(struct panel *panel, const json_t *summary, size_t count, const json_t *selected,
		struct sheet *sheet)
{
	const struct panel_kind *kind = &kinds[panel->id];
	int columns =
		MAX(1, MIN(column_count(kind), (sheet->width - NARROWEST_NAME) / FIGURE_WIDTH));
	int first = MAX(0, panel->sort_column + 1 - columns);

	count = MIN(count, panel->rows.count);
	scroll_to(panel, count, selected);
	panel->goes_far = panel->sort_column > 0 || panel->first_shown > 0 || count >= FIRST_ROWS;
	sheet_line(sheet);
	sheet_add(sheet, INK_STRONG, "%s", kind->title);
	if (!panel->rows.count) {
		sheet_add(sheet, INK_FAINT, "  %s", kind->none);
		return;
	}
	char *extent = panel->is_cut || count < panel->rows.count
			       ? xasprintf("  %zu of %zu%s", count, panel->rows.count,
					   panel->is_cut ? "+" : "")
			       : xstrdup("");

	sheet_fill(sheet, INK_FAINT, extent, columns * FIGURE_WIDTH);
	free(extent);
	draw_titles(panel, first, first + columns, sheet);
	for (size_t i = panel->first_shown; i < panel->first_shown + count; i++) {
		const json_t *row = panel->rows.items[i];
		char *name = row_name(panel, row);

		sheet_line(sheet)->is_selected = row == selected;
		sheet_fill(sheet, INK_PLAIN, name, columns * FIGURE_WIDTH);
		free(name);
		for (int k = first; k < first + columns; k++)
			draw_figure(&kind->columns[k], row, summary, sheet);
	}
}
