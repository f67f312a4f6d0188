#include "dump/analysis/analysis.h"

#include <stdlib.h>

struct analysis *analysis_run(const struct view *view)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));

	analysis->view = view;
	analysis->profile = view->profile;
	weights_measure(&analysis->weights, view);
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	weights_free(&analysis->weights);
	free(analysis);
}
