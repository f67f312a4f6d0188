/* A function's source, with the cost of each line beside it. */
#include "dump/drill/source.h"
#include "dump/text/text.h"

#include <stdlib.h>
#include <string.h>

#define FUNCTIONS_SHOWN 5
#define CALLEES_SHOWN 3
#define CONTEXT_LINES 3

/* Of a line's waiting: such a callee is shown however little it weighs. */
#define NOTABLE_WAIT 0.2

/* A gap of up to this many lines between two with a cost is shown whole. */
#define LONGEST_GAP 12

/* The width of all columns but the source. */
#define FIGURES_WIDTH 34

struct listing {
	const struct page *page;
	const struct inquiry *inquiry;
	struct table table;
	struct source source;
};

static void add_row(struct listing *listing, const struct cost *total, const struct cost *self,
		    const char *number, const char *text)
{
	const struct inquiry *inquiry = listing->inquiry;
	double whole = inquiry->annotations.whole;

	TABLE_ROW(&listing->table, total->weight ? say_any_share(total->weight, whole).text : "",
		  self->weight ? say_any_share(self->weight, whole).text : "",
		  inquiry->weighing.event >= 0 && total->weight ? say_count(total->weight).text
								: "",
		  total->wait_ns ? say_time(total->wait_ns).text : "", number,
		  say_start(text, listing->page->width - FIGURES_WIDTH).text);
}

static void add_plain_lines(struct listing *listing, int64_t first, int64_t last)
{
	for (int64_t line = first > 1 ? first : 1;
	     line <= last && source_line(&listing->source, line); line++)
		add_row(listing, &(struct cost){0}, &(struct cost){0}, say("%d", (int)line).text,
			source_line(&listing->source, line));
}

static void add_costly_line(struct listing *listing, const struct line_row *row)
{
	size_t heaviest = page_rows(listing->page, row->callees.count,
				    row->line > 0 ? CALLEES_SHOWN : 3 * CALLEES_SHOWN);
	size_t shown = 0;

	if (row->line > 0)
		add_row(listing, &row->total, &row->self, say("%d", row->line).text,
			source_line(&listing->source, row->line) ?: "");
	else
		add_row(listing, &row->total, &row->self, "?", "[line not known]");
	for (size_t i = 0; i < row->callees.count; i++) {
		const struct line_callee *callee = &row->callees.items[i];

		if (i >= heaviest && callee->total.wait_ns <= NOTABLE_WAIT * row->total.wait_ns)
			continue;
		char *label = line_callee_label(listing->inquiry->analysis->profile, callee);

		add_row(listing, &callee->total, &(struct cost){0}, "", say("  → %s", label).text);
		free(label);
		shown++;
	}
	if (shown < row->callees.count)
		TABLE_ROW(&listing->table, "", "", "", "", "",
			  say("  and %zu more", row->callees.count - shown).text);
}

/* The rows from `first` up to `end` are in one file. `opening` is the function's first line, or 0.
 */
static void add_file(struct listing *listing, const struct line_row *first,
		     const struct line_row *end, int32_t opening)
{
	int64_t next = opening > 0 && opening <= first->line ? opening
							     : (int64_t)first->line - CONTEXT_LINES;

	for (const struct line_row *row = first; row < end; row++) {
		if (row->line - next > LONGEST_GAP && !listing->source.error) {
			add_plain_lines(listing, next, next + CONTEXT_LINES - 1);
			TABLE_ROW(&listing->table, "", "", "", "", "…");
			next = row->line - CONTEXT_LINES;
		}
		add_plain_lines(listing, next, row->line - 1);
		add_costly_line(listing, row);
		next = (int64_t)row->line + 1;
	}
	/* A brace in the first column ends the function. */
	for (int i = 0;
	     i < CONTEXT_LINES && *(source_line(&listing->source, next - 1) ?: "}") != '}';
	     i++, next++)
		add_plain_lines(listing, next, next);
}

static void print_file(const struct page *page, const struct inquiry *inquiry,
		       const struct function *function, const struct line_row *first,
		       const struct line_row *end)
{
	const struct profile *profile = inquiry->analysis->profile;
	const char *path = file_path(profile, first->file);
	struct listing listing = {
		page,
		inquiry,
		{.columns = {{"total", COLUMN_FIGURE},
			     {"self", COLUMN_FIGURE},
			     {"events", COLUMN_OPTIONAL},
			     {"waiting", COLUMN_OPTIONAL},
			     {"line", COLUMN_FIGURE},
			     {path ? basename(path) : "", COLUMN_NAME}}},
		source_read(profile, first->file, inquiry->options->source_dir),
	};

	add_file(&listing, first, end, first->file == function->file ? function->line : 0);
	table_print(&listing.table, page, 0);
	if (path && listing.source.error)
		page_paragraph(page, STYLE_CAUTION, "  ",
			       say("Cannot read %s: %s. --source-dir DIR says where else to look.",
				   path, listing.source.error)
				       .text);
	if (listing.source.changed)
		page_paragraph(page, STYLE_CAUTION, "  ",
			       say("%s is newer than the profile, so its lines may have moved.",
				   basename(path))
				       .text);
	source_free(&listing.source);
}

static void print_function(const struct page *page, const struct inquiry *inquiry,
			   const struct annotation *annotation)
{
	const struct profile *profile = inquiry->analysis->profile;
	const struct function *function = &profile->functions.items[annotation->function];
	const struct line_row *rows = annotation->lines.items;
	double whole = inquiry->annotations.whole;

	page_heading(page, say_function(profile, annotation->function).text,
		     say("%s total, %s self; %s",
			 say_percent(share_of(annotation->total.weight, whole)).text,
			 say_percent(share_of(annotation->self.weight, whole)).text,
			 say_weighing(inquiry, whole).text)
			     .text);
	for (size_t first = 0, end; first < annotation->lines.count; first = end) {
		for (end = first;
		     end < annotation->lines.count && rows[end].file == rows[first].file;)
			end++;
		if (first > 0)
			fputc('\n', page->out);
		print_file(page, inquiry, function, rows + first, rows + end);
	}
	if (function->file < 0)
		page_paragraph(page, STYLE_CAUTION, "  ",
			       "It has no line information: build it with -g, or install its "
			       "debug symbols.");
}

void print_annotations(const struct page *page, const struct inquiry *inquiry)
{
	size_t count = inquiry->annotations.functions.count;
	size_t shown = page_rows(page, count, FUNCTIONS_SHOWN);

	if (count == 0)
		page_heading(page, say_within(inquiry->options->annotate, page->width).text,
			     "was on no stack of this selection");
	for (size_t i = 0; i < shown; i++)
		print_function(page, inquiry, &inquiry->annotations.functions.items[i]);
	if (shown < count)
		page_paragraph(page, STYLE_FAINT, "  ",
			       say("and %zu more of this name (--top N)", count - shown).text);
}
