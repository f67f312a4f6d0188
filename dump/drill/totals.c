#include "dump/drill/totals.h"

#include <stdlib.h>

struct module_sum {
	struct module_row row;
	int32_t visitor; /* 1 + the last activity added */
};

const char *module_name(const struct profile *profile, int32_t module)
{
	return module < 0 ? "[unknown]" : profile->modules.items[module].path;
}

static struct module_sum *sum_for(struct module_sum *sums, const struct profile *profile,
				  int32_t function)
{
	return &sums[function < 0 ? 0 : 1 + profile->functions.items[function].module];
}

static void add_totals(struct module_sum *sums, const struct weights *weights)
{
	const struct profile *profile = weights->profile;
	struct stack stack = {0};

	for (int32_t i = 0; i < (int32_t)profile->activities.count; i++) {
		if (!activity_has_weight(weights, i))
			continue;
		struct times times = times_of_activity(weights, i);

		stack_of_activity(&stack, profile, &profile->activities.items[i]);
		FOR_EACH (frame, &stack.frames) {
			if (frame->kind != FRAME_CODE)
				continue;
			struct module_sum *sum = sum_for(sums, profile, frame->index);

			if (sum->visitor != i + 1)
				times_add(&sum->row.total, &times);
			sum->visitor = i + 1;
		}
	}
	free(stack.frames.items);
}

module_table modules_tabulate(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	struct module_sum *sums = xcalloc(profile->modules.count + 1, sizeof(*sums));
	module_table table = {0};

	FOR_EACH (function, &analysis->functions)
		times_add(&sum_for(sums, profile, function->function)->row.self, &function->self);
	add_totals(sums, &analysis->weights);
	for (size_t i = 0; i <= profile->modules.count; i++) {
		sums[i].row.module = (int32_t)i - 1;
		if (sums[i].visitor)
			VECTOR_PUSH(&table, sums[i].row);
	}
	free(sums);
	RANK_BY(&table, total.normalized_ns);
	RANK_BY(&table, self.normalized_ns);
	return table;
}

static int compare_priorities(const void *left, const void *right)
{
	int32_t a = ((const struct priority_row *)left)->nice;
	int32_t b = ((const struct priority_row *)right)->nice;

	return (a > b) - (a < b);
}

priority_table priorities_tabulate(const struct analysis *analysis)
{
	struct intern places = {0};
	priority_table table = {0};

	FOR_EACH (thread, &analysis->threads) {
		int32_t nice = analysis->profile->threads.items[thread->thread].nice;
		size_t place = (size_t)intern_add(&places, &nice, sizeof(nice), NULL);

		if (place == table.count)
			VECTOR_PUSH(&table, {.nice = nice});
		table.items[place].threads += thread->count;
		for (int state = 0; state < STATE_COUNT; state++)
			table.items[place].state_ns[state] += thread->state_ns[state];
	}
	intern_clear(&places);
	if (table.count > 1)
		qsort(table.items, table.count, sizeof(*table.items), compare_priorities);
	return table;
}
