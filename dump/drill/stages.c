#include "dump/drill/stages.h"

#include <stdlib.h>

static void mark_longest(stage_table *table, size_t most)
{
	struct length {
		double wall_ns;
		struct stage_row *row;
	};
	VECTOR(struct length) lengths = {0};

	FOR_EACH (row, table)
		VECTOR_PUSH(&lengths, {row->run.time_ns, row});
	RANK_BY(&lengths, wall_ns);
	for (size_t i = 0; i < lengths.count && i < most; i++)
		lengths.items[i].row->analysed = true;
	free(lengths.items);
}

stage_table stages_tabulate(const struct view *view, size_t most_analysed)
{
	stage_table table = {0};
	struct intern places = {0};
	struct cursor cursor;

	if (view->profile->stages.count < 2)
		return table;
	for (cursor_open(&cursor, view); cursor_next(&cursor);) {
		size_t place =
			(size_t)intern_add(&places, &cursor.stage, sizeof(cursor.stage), NULL);

		if (place == table.count)
			VECTOR_PUSH(&table, {.stage = cursor.stage});
		parallelism_observe(&table.items[place].run, &cursor);
	}
	cursor_close(&cursor);
	intern_clear(&places);
	mark_longest(&table, most_analysed);
	return table;
}

struct analysis *stage_analyse(struct view *view, const struct view *whole, int32_t stage)
{
	*view = view_narrowed(whole, stage);
	return analysis_run(view);
}

double stage_gain_overall(const struct analysis *whole, const struct stage_row *row, double speedup)
{
	double share = share_of(row->run.time_ns, whole->weights.wall_ns);

	return 1 / (1 - share + share / speedup);
}
