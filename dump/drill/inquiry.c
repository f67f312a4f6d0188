#include "dump/drill/inquiry.h"

#include <stdlib.h>

static bool annotate(struct inquiry *inquiry, struct problem *problem)
{
	const struct analysis *analysis = inquiry->analysis;
	const struct weighing *weighing = &inquiry->weighing;
	bool *wanted = functions_named(analysis->profile, inquiry->options->annotate, problem);

	if (!wanted)
		return false;
	weighed_list stacks = weigh_stacks(weighing, analysis->view, &analysis->weights);

	inquiry->annotations = lines_tabulate(analysis->profile, &stacks, wanted);
	if (weighing->event < 0 && weighing->metric == METRIC_NORMALIZED)
		inquiry->annotations.whole = analysis->weights.wall_ns;
	free(stacks.items);
	free(wanted);
	return true;
}

bool inquiry_open(struct inquiry *inquiry, const struct analysis *analysis,
		  const struct options *options, struct problem *problem)
{
	*inquiry = (struct inquiry){.analysis = analysis, .options = options};
	if (!weighing_choose(&inquiry->weighing, analysis->view, options->weight, options->event,
			     problem) ||
	    (options->annotate && !annotate(inquiry, problem)))
		return false;
	inquiry->weight_name = weighing_name(&inquiry->weighing, analysis->profile);
	return true;
}

void inquiry_close(struct inquiry *inquiry)
{
	annotations_free(&inquiry->annotations);
	free(inquiry->weight_name);
}

struct tree inquiry_tree(const struct inquiry *inquiry, tree_builder *build, double smallest_share)
{
	const struct options *options = inquiry->options;

	return build(inquiry->analysis,
		     &(struct tree_options){inquiry->weighing, options->sort,
					    options->top > 0 ? 0 : smallest_share,
					    (size_t)options->top});
}

bool inquiry_is_estimate(const struct inquiry *inquiry)
{
	int32_t event = inquiry->weighing.event;

	return event >= 0 && inquiry->analysis->profile->events.items[event].estimated;
}
