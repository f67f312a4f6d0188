/* The call graph. */
#include "dump/text/text.h"

#include <math.h>
#include <stdlib.h>

#define GRAPH_NODES_SHOWN 15
#define GRAPH_ARCS_SHOWN 8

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

void print_graph(const struct page *page, const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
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
