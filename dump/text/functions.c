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

static void print_function_table(const struct page *page, const struct analysis *analysis,
				 size_t rows, bool detailed)
{
	double wall_ns = analysis->weights.wall_ns;
	struct table table = {.columns = {
				      {"self", COLUMN_FIGURE},
				      {"total", COLUMN_FIGURE},
				      {"busy", COLUMN_FIGURE},
				      {"eff/nom", COLUMN_FIGURE},
				      {"calls", COLUMN_OPTIONAL},
				      {"ran with", COLUMN_BAR},
				      {"waiting", COLUMN_OPTIONAL},
				      {"blamed", COLUMN_OPTIONAL},
				      {"function", COLUMN_NAME},
			      }};

	for (const struct function_row *row = analysis->functions.items; rows-- > 0; row++)
		TABLE_ROW(&table, say_percent(share_of(row->self.normalized_ns, wall_ns)).text,
			  say_percent(share_of(row->total.normalized_ns, wall_ns)).text,
			  say_time(row->self.state_ns[STATE_BUSY]).text,
			  say_parallelism(&row->parallelism).text, say_count(row->calls).text,
			  say_levels(&row->self).text,
			  say_any_time(detailed ? row->self.wait_ns : 0).text,
			  say_any_time(detailed ? row->self.blame_ns : 0).text,
			  say_function_row(analysis->profile, row).text);
	page_heading(
		page, "Functions",
		"by share of wall time; ran with █ one thread busy ▓ up to half ▒ more ░ all CPUs");
	table_print(&table, page, detailed ? analysis->functions.count : 0);
}

void print_top_functions(const struct page *page, const struct analysis *analysis)
{
	size_t rows = page_rows(page, analysis->functions.count, TOP_FUNCTIONS);

	while (rows > 0 && page->top == 0 &&
	       analysis->functions.items[rows - 1].self.normalized_ns <
		       SMALLEST_TOP_SHARE * analysis->weights.wall_ns)
		rows--;
	if (rows > 0)
		print_function_table(page, analysis, rows, false);
}

void print_functions(const struct page *page, const struct analysis *analysis)
{
	print_function_table(page, analysis,
			     page_rows(page, analysis->functions.count, FUNCTIONS_SHOWN), true);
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
		  say("%s%s", lead, label).text);
	free(label);
}

static void add_neighbours(struct table *table, const struct analysis *analysis,
			   const struct call_graph *graph, struct frame frame, bool callers)
{
	size_t found = 0;

	FOR_EACH (arc, &graph->arcs) {
		struct frame near = callers ? arc->callee : arc->caller;

		if (near.kind == frame.kind && near.index == frame.index &&
		    found++ < GRAPH_ARCS_SHOWN)
			add_graph_row(table, analysis, callers ? "  from " : "  to ", arc,
				      callers ? arc->caller : arc->callee);
	}
	if (found > GRAPH_ARCS_SHOWN)
		TABLE_ROW(table, "", "", "", "",
			  say("  and %zu more", found - GRAPH_ARCS_SHOWN).text);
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
			      &(struct graph_arc){.calls = NAN, .total = node->total}, node->frame);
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
