/* The top-down, bottom-up and containment trees, and the events that can weigh them. */
#include "dump/drill/events.h"
#include "dump/profile/utf8.h"
#include "dump/text/text.h"

#include <math.h>
#include <stdlib.h>

#define BOTTOM_UP_FIGURES_WIDTH 28
#define EVENT_SOURCES_SHOWN 8

/* Deeper rows start again at the margin, after their depth. */
#define INDENTED_LEVELS 14

struct phrase say_weighing(const struct inquiry *inquiry, double whole)
{
	static const char *const metrics[METRIC_COUNT] = {"wall time", "CPU time", "waiting",
							  "blamed waiting"};

	if (inquiry->weighing.event < 0)
		return say("shares of %s of %s", say_time(whole).text,
			   metrics[inquiry->weighing.metric]);
	return say("shares of %s %s%s", say_count(whole).text, inquiry->weight_name,
		   inquiry_is_estimate(inquiry) ? " (estimated)" : "");
}

struct word say_any_share(double part, double whole)
{
	return say_percent(part != 0 ? share_of(part, whole) : NAN);
}

static struct word say_any_events(const struct inquiry *inquiry, double weight)
{
	return say_count(inquiry->weighing.event >= 0 && weight != 0 ? weight : NAN);
}

static struct phrase say_row(const struct profile *profile, const struct tree_row *row)
{
	struct phrase callers =
		row->callers > 1 ? say(" (%d callers)", row->callers) : say("%s", "");
	char *label = tree_row_label(profile, row);
	struct phrase text =
		say("%s%s%s", label, callers.text, row->recursive ? " (recursive)" : "");

	free(label);
	return text;
}

static struct phrase say_indented(int level, const char *text)
{
	int shown = level % INDENTED_LEVELS;

	if (shown == level)
		return say("%*s%s", 2 * level, "", text);
	return say("%d» %*s%s", level - shown, 2 * shown, "", text);
}

/* Has the row all of its parent's cost? Such rows may share a line. */
static bool is_only_child(const struct tree *tree, const struct tree_row *row)
{
	const struct tree_row *parent = row - 1;

	return row->parent == parent - tree->rows.items && row->kind != ROW_REST &&
	       fabs(row->total.weight) >= (1 - 1e-9) * fabs(parent->total.weight) &&
	       row->total.wait_ns >= (1 - 1e-9) * parent->total.wait_ns;
}

struct layout {
	tree_builder *build;
	const char *title, *meaning;
	double smallest_share;
};

static void add_tree_row(struct table *table, const struct inquiry *inquiry,
			 const struct layout *layout, const struct tree *tree,
			 const struct tree_row *row, const char *text)
{
	/* In containment the totals of siblings overlap, and the self costs within them do not. */
	bool overlaps = layout->build == tree_containment && row->kind == ROW_REST;
	const struct cost *total = overlaps ? &row->contained : &row->total;
	double self = layout->build == tree_bottom_up ? 0 : row->self.weight;

	TABLE_ROW(table, say_any_share(total->weight, tree->whole).text,
		  say_any_share(self, tree->whole).text,
		  say_any_events(inquiry, total->weight).text, say_any_time(total->wait_ns).text,
		  say_any_time(total->busy_ns).text,
		  say_any_share(row->contained.weight, tree->whole).text, text);
}

/* Adds the callers that follow row `*last` to its text, for as long as they fit. */
static void append_sole_callers(struct phrase *text, size_t *last, const struct page *page,
				const struct profile *profile, const struct tree *tree)
{
	for (; *last + 1 < tree->rows.count && is_only_child(tree, &tree->rows.items[*last + 1]);
	     ++*last) {
		struct phrase longer = say("%s ← %s", text->text,
					   say_row(profile, &tree->rows.items[*last + 1]).text);

		if (utf8_width(longer.text) > page->width - BOTTOM_UP_FIGURES_WIDTH)
			return;
		*text = longer;
	}
}

static bool is_library(const struct profile *profile, const struct tree_row *row)
{
	return row->kind == ROW_FRAME && row->frame.kind == FRAME_CODE &&
	       !function_is_programs(profile, row->frame.index);
}

/* Joins the library functions from row `*last` on that only call the next, as std::thread's do. */
static void append_library_chain(struct phrase *text, size_t *last, const struct profile *profile,
				 const struct tree *tree)
{
	const struct tree_row *rows = tree->rows.items;
	size_t first = *last;

	while (*last + 1 < tree->rows.count && is_library(profile, &rows[*last]) &&
	       is_library(profile, &rows[*last + 1]) && is_only_child(tree, &rows[*last + 1]))
		++*last;
	if (*last > first)
		*text = say("%s → %s%s", text->text, *last > first + 1 ? "… → " : "",
			    say_row(profile, &rows[*last]).text);
}

static void add_tree(struct table *table, const struct page *page, const struct inquiry *inquiry,
		     const struct layout *layout, const struct tree *tree)
{
	const struct profile *profile = inquiry->analysis->profile;
	bool bottom_up = layout->build == tree_bottom_up;
	int *levels = xcalloc(tree->rows.count, sizeof(*levels));

	for (size_t first = 0, last = 0; first < tree->rows.count; first = ++last) {
		const struct tree_row *row = &tree->rows.items[first];
		bool goes_on = bottom_up && first > 0 && is_only_child(tree, row);
		int level = row->parent < 0 ? 0 : levels[row->parent] + !goes_on;
		struct phrase text = say_indented(
			level, say("%s%s", goes_on ? "  ← " : "", say_row(profile, row).text).text);

		if (row->kind == ROW_REST && page->top == 0 && row->depth > 0)
			continue;
		if (bottom_up)
			append_sole_callers(&text, &last, page, profile, tree);
		else if (layout->build == tree_top_down)
			append_library_chain(&text, &last, profile, tree);
		for (size_t i = first; i <= last; i++)
			levels[i] = level;
		if (goes_on)
			TABLE_ROW(table, "", "", "", "", "", "", text.text);
		else
			add_tree_row(table, inquiry, layout, tree, &tree->rows.items[last],
				     text.text);
	}
	free(levels);
}

static void print_tree(const struct page *page, const struct inquiry *inquiry,
		       const struct layout *layout)
{
	struct tree tree = inquiry_tree(inquiry, layout->build, layout->smallest_share);
	struct table table = {.columns = {{"total", COLUMN_FIGURE},
					  {"self", COLUMN_OPTIONAL},
					  {"events", COLUMN_OPTIONAL},
					  {"waiting", COLUMN_OPTIONAL},
					  {"busy", COLUMN_OPTIONAL},
					  {"contains", COLUMN_OPTIONAL},
					  {"frame", COLUMN_NAME}}};

	if (tree.rows.count == 0) {
		page_heading(page, layout->title, "nothing was seen");
		return;
	}
	add_tree(&table, page, inquiry, layout, &tree);
	page_heading(page, layout->title,
		     say("%s; %s", layout->meaning, say_weighing(inquiry, tree.whole).text).text);
	table_print(&table, page, 0);
	if (page->top == 0)
		page_paragraph(page, STYLE_FAINT, "  ",
			       say("Rows under %g%% of the tree are left out; --top N shows N at "
				   "each level.",
				   100 * layout->smallest_share)
				       .text);
	free(tree.rows.items);
}

void print_top_down(const struct page *page, const struct inquiry *inquiry)
{
	print_tree(
		page, inquiry,
		&(struct layout){tree_top_down, "Top down", "callees under their callers", 0.01});
}

void print_bottom_up(const struct page *page, const struct inquiry *inquiry)
{
	print_tree(page, inquiry,
		   &(struct layout){tree_bottom_up, "Bottom up", "self cost, split among callers",
				    0.02});
}

void print_containment(const struct page *page, const struct inquiry *inquiry)
{
	print_tree(page, inquiry,
		   &(struct layout){tree_containment, "Containment",
				    "each function once, under its dominator", 0.001});
}

static void print_event(const struct page *page, const struct profile *profile,
			const struct event_row *row)
{
	const struct event *event = &profile->events.items[row->event];
	bool bytes = event_is_allocation(profile, row->event);
	bool has_amount = row->amount != row->count;
	struct phrase amount =
		say(", %s %s", say_count(row->amount).text, bytes ? "bytes" : "in all");
	struct table table = {.columns = {{"share", COLUMN_FIGURE},
					  {"count", COLUMN_FIGURE},
					  {bytes ? "bytes" : "amount", COLUMN_OPTIONAL},
					  {"where", COLUMN_NAME}}};

	for (size_t i = 0; i < page_rows(page, row->sources.count, EVENT_SOURCES_SHOWN); i++) {
		const struct event_source *source = &row->sources.items[i];

		TABLE_ROW(&table,
			  say_percent(bytes ? share_of(source->count, row->count)
					    : share_of(source->amount, row->amount))
				  .text,
			  say_count(source->count).text,
			  say_count(has_amount ? source->amount : NAN).text,
			  say_location(profile, source->location).text);
	}
	page_heading(page, say("Event %s", event->name).text,
		     say("%s times%s; %s", say_count(row->count).text,
			 has_amount ? amount.text : "",
			 event->estimated ? "these are estimates" : "exact")
			     .text);
	table_print(&table, page, row->sources.count);
}

void print_events(const struct page *page, const struct inquiry *inquiry)
{
	const struct view *view = inquiry->analysis->view;
	event_table events = events_tabulate(view);

	if (view->profile->events.count == 0)
		page_heading(page, "Events", "none; use qprof record --events, or qprof_count()");
	else if (view->no_events)
		page_heading(page, "Events", view->no_events);
	FOR_EACH (row, &events)
		print_event(page, view->profile, row);
	events_free(&events);
}
