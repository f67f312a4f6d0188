/* The table of functions and the call graph. */
#include "dump/text/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOP_FUNCTIONS 5
#define FUNCTIONS_SHOWN 25
#define GRAPH_NODES_SHOWN 15
#define GRAPH_ARCS_SHOWN 8
#define LEVEL_BAR_WIDTH 10

/* Of wall time. */
#define SMALLEST_TOP_SHARE 0.01

/* The darker, the fewer threads were busy. */
static struct phrase say_levels(const struct times *times)
{
	static const char *const shades[LEVEL_COUNT] = {"█", "▓", "▒", "░"};
	struct phrase bar = {""};
	char *end = bar.text;
	double sum_ns = 0;

	for (int level = 0, drawn = 0; level < LEVEL_COUNT; level++) {
		sum_ns += times->level_ns[level];
		for (; drawn < lround(LEVEL_BAR_WIDTH * share_of(sum_ns, times->normalized_ns));
		     drawn++)
			end = stpcpy(end, shades[level]);
	}
	return bar;
}

static struct phrase say_function_row(const struct profile *profile, const struct function_row *row)
{
	if (row->function >= 0 && profile->functions.items[row->function].role == ROLE_QPROF)
		return say("%s (qprof's own)", function_name(profile, row->function));
	return say_function(profile, row->function);
}

/* A library's frame that only calls on, or only waits on the program's behalf, says little. */
static bool is_worth_a_row(const struct page *page, const struct profile *profile,
			   const struct function_row *row)
{
	return function_is_programs(profile, row->function) || row->self.normalized_ns > 0 ||
	       row->self.wait_ns > 0 || row->self.blame_ns > 0 ||
	       (page->chosen_rows && (row->total.normalized_ns > 0 || row->calls > 0));
}

/* Frees the rows. */
static void print_function_table(const struct page *page, const struct analysis *analysis,
				 function_table *rows, bool detailed)
{
	double wall_ns = analysis->weights.wall_ns;
	struct table table = {.columns = {
				      {"self", COLUMN_FIGURE},
				      {"total", COLUMN_FIGURE},
				      {"busy", COLUMN_FIGURE},
				      {"wasted", COLUMN_OPTIONAL},
				      {"eff/nom", COLUMN_FIGURE},
				      {"calls", COLUMN_OPTIONAL},
				      {"ran with", COLUMN_BAR},
				      {"waiting", COLUMN_OPTIONAL},
				      {"blamed", COLUMN_OPTIONAL},
				      {"function", COLUMN_NAME},
			      }};
	size_t shown = page_rows(page, rows->count, detailed ? FUNCTIONS_SHOWN : TOP_FUNCTIONS);

	for (const struct function_row *row = rows->items; shown-- > 0; row++)
		TABLE_ROW(&table, say_percent(share_of(row->self.normalized_ns, wall_ns)).text,
			  say_percent(share_of(row->total.normalized_ns, wall_ns)).text,
			  say_time(row->self.state_ns[STATE_BUSY]).text,
			  say_any_time(row->self.state_ns[STATE_WASTING]).text,
			  say_parallelism(&row->parallelism).text, say_count(row->calls).text,
			  say_levels(&row->self).text,
			  say_any_time(detailed ? row->self.wait_ns : 0).text,
			  say_any_time(detailed ? row->self.blame_ns : 0).text,
			  say_function_row(analysis->profile, row).text);
	page_heading(
		page, "Functions",
		"by share of wall time; ran with █ one thread busy ▓ up to half ▒ more ░ all CPUs");
	table_print(&table, page, detailed ? rows->count : 0);
	free(rows->items);
}

void print_top_functions(const struct page *page, const struct analysis *analysis)
{
	double smallest_ns = page->chosen_rows ? 0 : SMALLEST_TOP_SHARE * analysis->weights.wall_ns;
	function_table rows = {0};

	FOR_EACH (row, &analysis->functions)
		if (row->self.normalized_ns >= smallest_ns &&
		    is_worth_a_row(page, analysis->profile, row))
			VECTOR_PUSH(&rows, *row);
	if (rows.count > 0)
		print_function_table(page, analysis, &rows, false);
}

void print_functions(const struct page *page, const struct analysis *analysis)
{
	function_table rows = {0};

	FOR_EACH (row, &analysis->functions)
		if (is_worth_a_row(page, analysis->profile, row))
			VECTOR_PUSH(&rows, *row);
	print_function_table(page, analysis, &rows, true);
	page_paragraph(
		page, STYLE_FAINT, "  ",
		say("No thread was busy for %s of the time.",
		    say_percent(share_of(analysis->weights.none_busy_ns, analysis->weights.wall_ns))
			    .text)
			.text);
}

static void add_graph_row(struct table *table, const struct analysis *analysis, const char *lead,
			  const struct graph_arc *arc, struct frame frame)
{
	char *label = frame_label(analysis->profile, frame);

	TABLE_ROW(table,
		  say_percent(share_of(arc->total.normalized_ns, analysis->weights.wall_ns)).text,
		  say_time(arc->total.state_ns[STATE_BUSY]).text,
		  say_any_time(arc->total.wait_ns).text, say_count(arc->calls).text,
		  say("%s%s%s", lead, label, arc->indirect ? " (indirectly)" : "").text);
	free(label);
}

/* A lock's time is also in the calls that were made under it. */
static const char *lead_of(const struct graph_arc *arc, bool to_caller)
{
	if (to_caller)
		return arc->caller.kind == FRAME_HELD ? "  under " : "  from ";
	return arc->callee.kind == FRAME_HELD ? "  holding " : "  to ";
}

static void add_neighbours(struct table *table, const struct analysis *analysis,
			   const struct call_graph *graph, struct frame frame, bool callers)
{
	size_t found = 0;

	FOR_EACH (arc, &graph->arcs) {
		struct frame near = callers ? arc->callee : arc->caller;

		if (near.kind == frame.kind && near.index == frame.index &&
		    found++ < GRAPH_ARCS_SHOWN)
			add_graph_row(table, analysis, lead_of(arc, callers), arc,
				      callers ? arc->caller : arc->callee);
	}
	if (found > GRAPH_ARCS_SHOWN)
		TABLE_ROW(table, "", "", "", "",
			  say("  and %zu more", found - GRAPH_ARCS_SHOWN).text);
}

static double calls_of(const struct analysis *analysis, struct frame frame)
{
	FOR_EACH (row, &analysis->functions)
		if (frame.kind == FRAME_CODE && row->function == frame.index)
			return row->calls;
	return NAN;
}

void print_graph(const struct page *page, const struct analysis *analysis)
{
	struct call_graph graph = call_graph_build(analysis->view, &analysis->weights);
	size_t shown = page_rows(page, graph.nodes.count, GRAPH_NODES_SHOWN);
	struct table table = {.columns = {{"total", COLUMN_FIGURE},
					  {"busy", COLUMN_FIGURE},
					  {"waiting", COLUMN_OPTIONAL},
					  {"calls", COLUMN_OPTIONAL},
					  {"frame", COLUMN_NAME}}};

	for (size_t i = 0; i < shown; i++) {
		const struct graph_node *node = &graph.nodes.items[i];

		if (i > 0)
			TABLE_ROW(&table, "");
		add_graph_row(&table, analysis, "",
			      &(struct graph_arc){.calls = calls_of(analysis, node->frame),
						  .total = node->total},
			      node->frame);
		add_neighbours(&table, analysis, &graph, node->frame, true);
		add_neighbours(&table, analysis, &graph, node->frame, false);
	}
	page_heading(page, "Call graph",
		     "each frame with its callers and callees, and the time sampled on each arc");
	table_print(&table, page, 0);
	if (shown < graph.nodes.count)
		page_paragraph(
			page, STYLE_FAINT, "  ",
			say("and %zu more frames (--top N)", graph.nodes.count - shown).text);
	call_graph_free(&graph);
}
