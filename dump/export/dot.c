/* The call graph for Graphviz, with objects, threads and waits as nodes. */
#include "dump/analysis/words.h"
#include "dump/export/export.h"
#include "dump/export/nodes.h"
#include "dump/profile/utf8.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_NODES 80
#define MIN_NODE_SHARE 0.005
#define MIN_EDGE_SHARE 0.001
#define MAX_LABEL_CHARACTERS 60

/* Recursion counts once in a stack. */
struct total {
	double weight_ns;
	int32_t last_visit; /* 1 + an activity */
};

struct vertex {
	int32_t node;
	struct total total;
	double self_ns;
	bool shown;
};

/* An indirect edge passes through nodes that are not shown. */
struct edge {
	int32_t from, to, indirect;
};

struct graph {
	const struct analysis *analysis;
	enum metric metric;
	struct nodes nodes;
	VECTOR(struct vertex) vertices; /* for each node */
	struct intern edges;            /* a struct edge, and its struct total */
	double total_ns;
};

typedef void path_visitor(struct graph *graph, int32_t activity, double weight_ns);

static void visit_paths(struct graph *graph, path_visitor *visit)
{
	for (int32_t i = 0; i < (int32_t)graph->analysis->profile->activities.count; i++) {
		double weight_ns = activity_metric(&graph->analysis->weights, i, graph->metric);

		if (weight_ns > 0) {
			nodes_visit(&graph->nodes, i);
			visit(graph, i, weight_ns);
		}
	}
}

static void total_add(struct total *total, int32_t activity, double weight_ns)
{
	if (total->last_visit != activity + 1)
		total->weight_ns += weight_ns;
	total->last_visit = activity + 1;
}

static void weigh_vertices(struct graph *graph, int32_t activity, double weight_ns)
{
	const struct nodes *nodes = &graph->nodes;
	int32_t self = 0;

	while (graph->vertices.count < nodes->labels.count)
		VECTOR_PUSH(&graph->vertices, {.node = (int32_t)graph->vertices.count});
	for (size_t i = 0; i < nodes->path.count; i++) {
		total_add(&graph->vertices.items[nodes->path.items[i]].total, activity, weight_ns);
		if (i == nodes->stack.frames.count ||
		    nodes->stack.frames.items[i].kind == FRAME_CODE)
			self = nodes->path.items[i];
	}
	graph->vertices.items[self].self_ns += weight_ns;
	graph->total_ns += weight_ns;
}

static void weigh_edges(struct graph *graph, int32_t activity, double weight_ns)
{
	struct edge edge = {.from = PROFILE_NONE};

	FOR_EACH (node, &graph->nodes.path) {
		if (!graph->vertices.items[*node].shown) {
			edge.indirect = true;
			continue;
		}
		edge.to = *node;
		if (edge.from >= 0)
			total_add(intern_entry(&graph->edges, &edge, sizeof(edge)), activity,
				  weight_ns);
		edge = (struct edge){.from = *node};
	}
}

static int compare_totals(const void *left, const void *right)
{
	const struct vertex *a = *(const struct vertex *const *)left;
	const struct vertex *b = *(const struct vertex *const *)right;

	if (a->total.weight_ns != b->total.weight_ns)
		return a->total.weight_ns < b->total.weight_ns ? 1 : -1;
	return a->node - b->node;
}

static void choose_vertices(struct graph *graph, size_t limit)
{
	VECTOR(struct vertex *) heavy = {0};

	FOR_EACH (vertex, &graph->vertices)
		if (vertex->total.weight_ns >= MIN_NODE_SHARE * graph->total_ns)
			VECTOR_PUSH(&heavy, vertex);
	if (heavy.count > limit)
		qsort(heavy.items, heavy.count, sizeof(*heavy.items), compare_totals);
	for (size_t i = 0; i < heavy.count && i < limit; i++)
		heavy.items[i]->shown = true;
	free(heavy.items);
}

/* Graphviz reads entities and backslash sequences even between quotes. */
static void write_text(FILE *out, const char *text)
{
	const char *end = utf8_skip(text, MAX_LABEL_CHARACTERS);

	for (; text < end; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(*text, out);
	}
	if (*end)
		fputs("...", out);
}

static void write_weight(FILE *out, const struct graph *graph, double weight_ns)
{
	fprintf(out, "%s (%.1f%%)", say_time(weight_ns).text, 100 * weight_ns / graph->total_ns);
}

static const char *node_style(const struct graph *graph, int32_t node)
{
	static const char *const styles[] = {
		[FRAME_CODE] = "fillcolor=\"#dcecf8\"",
		[FRAME_HELD] = "fillcolor=\"#fdeab4\", shape=octagon",
		[FRAME_THREAD] = "fillcolor=\"#eeeeee\", shape=folder",
	};

	if (node_is_wait(&graph->nodes, node))
		return "fillcolor=\"#f9d3bb\", shape=ellipse";
	return styles[frame_from_id(graph->analysis->profile, node).kind];
}

static void write_vertex(FILE *out, const struct graph *graph, const struct vertex *vertex)
{
	fprintf(out, "  n%d [label=\"", vertex->node);
	write_text(out, graph->nodes.labels.items[vertex->node]);
	if (vertex->self_ns > 0) {
		fputs("\\nself ", out);
		write_weight(out, graph, vertex->self_ns);
	}
	fputs("\\ntotal ", out);
	write_weight(out, graph, vertex->total.weight_ns);
	fprintf(out, "\", fontsize=%.0f, %s];\n", 10 + 12 * sqrt(vertex->self_ns / graph->total_ns),
		node_style(graph, vertex->node));
}

static void write_edge(FILE *out, const struct graph *graph, int32_t id)
{
	const struct edge *edge = intern_key(&graph->edges, id);
	const struct total *total = intern_value(&graph->edges, id);
	double share = total->weight_ns / graph->total_ns;

	if (share < MIN_EDGE_SHARE)
		return;
	fprintf(out, "  n%d -> n%d [label=\" ", edge->from, edge->to);
	write_weight(out, graph, total->weight_ns);
	fprintf(out, "\", penwidth=%.1f, weight=%.0f%s];\n", 1 + 4 * share, 1 + 99 * share,
		edge->indirect ? ", style=dashed" : "");
}

bool dot_write(FILE *out, const struct analysis *analysis, const struct options *options,
	       struct problem *problem)
{
	struct graph graph = {analysis, options->weight, .edges = INTERN_WITH(struct total)};
	char *command = command_line(analysis->profile);

	(void)problem;
	nodes_open(&graph.nodes, analysis->profile);
	visit_paths(&graph, weigh_vertices);
	choose_vertices(&graph, (size_t)(options->top ?: DEFAULT_NODES));
	visit_paths(&graph, weigh_edges);

	fputs("digraph qprof {\n  labelloc=t; fontname=Helvetica; label=\"", out);
	write_text(out, command);
	fprintf(out, "\\n%s time: %s\";\n", metric_name(graph.metric),
		say_time(graph.total_ns).text);
	fputs("  node [shape=box, style=filled, color=gray50, fontname=Helvetica];\n"
	      "  edge [color=gray40, fontname=Helvetica, fontsize=10];\n",
	      out);
	FOR_EACH (vertex, &graph.vertices)
		if (vertex->shown)
			write_vertex(out, &graph, vertex);
	for (int32_t id = 0; id < (int32_t)graph.edges.count; id++)
		write_edge(out, &graph, id);
	fputs("}\n", out);

	free(command);
	nodes_close(&graph.nodes);
	free(graph.vertices.items);
	intern_clear(&graph.edges);
	return true;
}
