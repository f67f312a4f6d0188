/* Folded stacks: "main;solve;[wait queue_lock] 912000". */
#include "dump/analysis/ranking.h"
#include "dump/drill/weighing.h"
#include "dump/export/export.h"
#include "dump/export/nodes.h"

#include <stdlib.h>
#include <string.h>

/* flamegraph.pl takes a number at the end of a stack for the first of two weights. */
static bool ends_in_number(const char *label)
{
	const char *space = strrchr(label, ' ');

	return space && strspn(space + 1, "0123456789.") == strlen(space + 1);
}

static void write_label(FILE *out, const char *label)
{
	bool bracket = !*label || ends_in_number(label);

	if (bracket)
		fputc_unlocked('[', out);
	for (; *label; label++)
		fputc_unlocked(*label == ';' ? ':' : *label, out);
	if (bracket)
		fputc_unlocked(']', out);
}

static void write_line(FILE *out, const struct nodes *nodes, const struct intern *paths, int32_t id)
{
	const int32_t *path = intern_key(paths, id);
	size_t depth = intern_key_bytes(paths, id) / sizeof(*path);

	for (size_t i = 0; i < depth; i++) {
		write_label(out, nodes->labels.items[path[i]]);
		fputc_unlocked(i + 1 < depth ? ';' : ' ', out);
	}
	fprintf(out, "%.0f\n", *(double *)intern_value(paths, id));
}

/* All of them, or the `top` heaviest. */
static void write_lines(FILE *out, const struct nodes *nodes, const struct intern *paths,
			size_t top)
{
	struct line {
		int32_t id;
		double weight;
	};
	VECTOR(struct line) lines = {0};

	for (int32_t id = 0; id < (int32_t)paths->count; id++)
		VECTOR_PUSH(&lines, {id, *(double *)intern_value(paths, id)});
	if (top > 0)
		RANK_BY(&lines, weight);
	for (size_t i = 0; i < lines.count && (top == 0 || i < top); i++)
		write_line(out, nodes, paths, lines.items[i].id);
	free(lines.items);
}

bool folded_write(FILE *out, const struct analysis *analysis, const struct options *options,
		  struct problem *problem)
{
	struct intern paths = INTERN_WITH(double);
	struct weighing weighing;
	struct nodes nodes;

	if (!weighing_choose(&weighing, analysis->view, options->weight, options->event, problem))
		return false;
	weighed_list stacks = weigh_stacks(&weighing, analysis->view, &analysis->weights);

	nodes_open(&nodes, analysis->profile);
	FOR_EACH (stack, &stacks) {
		if (stack->cost.weight < 1)
			continue;
		nodes_visit_activity(&nodes, &stack->activity);
		*(double *)intern_entry(&paths, nodes.path.items,
					nodes.path.count * sizeof(int32_t)) += stack->cost.weight;
	}
	write_lines(out, &nodes, &paths, (size_t)options->top);
	intern_clear(&paths);
	nodes_close(&nodes);
	free(stacks.items);
	return true;
}
