/* Folded stacks: "main;solve;[wait queue_lock] 912000". */
#include "dump/export/export.h"
#include "dump/export/nodes.h"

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

bool folded_write(FILE *out, const struct analysis *analysis, const struct options *options,
		  struct problem *problem)
{
	struct intern paths = INTERN_WITH(double);
	struct nodes nodes;

	(void)problem;
	nodes_open(&nodes, analysis->profile);
	for (int32_t i = 0; i < (int32_t)analysis->profile->activities.count; i++) {
		double weight_ns = activity_metric(&analysis->weights, i, options->weight);

		if (weight_ns < 1)
			continue;
		nodes_visit(&nodes, i);
		*(double *)intern_entry(&paths, nodes.path.items,
					nodes.path.count * sizeof(int32_t)) += weight_ns;
	}
	for (int32_t id = 0; id < (int32_t)paths.count; id++)
		write_line(out, &nodes, &paths, id);
	intern_clear(&paths);
	nodes_close(&nodes);
	return true;
}
