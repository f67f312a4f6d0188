#include "dump/analysis/analysis.h"

#include <math.h>
#include <stdlib.h>

struct analysis *analysis_run(const struct view *view)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	struct weights *weights = &analysis->weights;

	analysis->view = view;
	analysis->profile = view->profile;
	analysis->cpus = usable_cpus(view->profile);
	weights_measure(weights, view);
	run_build(&analysis->run, view);
	analysis->ledger = ledger_draw_up(&analysis->run);
	analysis->functions = functions_tabulate(view, weights);
	objects_tabulate(&analysis->objects, view, weights);
	for (size_t i = 0; i < view->profile->objects.count; i++)
		analysis->objects.rows[i].lost_ns = analysis->ledger.object_lost_ns[i];
	objects_rank(&analysis->objects, view);
	analysis->threads = threads_tabulate(view, weights);
	analysis->groups = groups_tabulate(view->profile, &analysis->threads);
	analysis->regions = regions_tabulate(view);
	analysis->kernel_waits = kernel_waits_tabulate(weights);
	analysis->deadlocks = deadlocks_find(view);
	/* Nothing makes a run that never ends any faster. */
	if (analysis->deadlocks.count == 0 || view->profile->run.end == END_EXIT)
		analysis->suspects = suspects_find(&analysis->run);
	analysis->findings = findings_make(analysis, analysis->cpus);
	analysis->ceilings = ceilings_find(&analysis->run, &analysis->suspects);
	warnings_collect(analysis);
	analysis->verdict = verdict_make(analysis);
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	weights_free(&analysis->weights);
	ledger_free(&analysis->ledger);
	suspects_free(&analysis->suspects);
	run_free(&analysis->run);
	objects_free(&analysis->objects, analysis->profile);
	findings_free(&analysis->findings);
	deadlocks_free(&analysis->deadlocks);
	FOR_EACH (warning, &analysis->warnings)
		free(warning->message);
	free(analysis->warnings.items);
	free(analysis->functions.items);
	free(analysis->threads.items);
	free(analysis->groups.items);
	free(analysis->regions.items);
	free(analysis->kernel_waits.items);
	free(analysis->ceilings.items);
	free(analysis->verdict);
	free(analysis);
}

double analysis_wall_ns(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;

	return profile->snapshots.count > 0 ? analysis->weights.wall_ns
					    : (double)profile->run.wall_ns;
}

double analysis_snapshots(const struct analysis *analysis)
{
	return (double)analysis->weights.snapshots;
}

double sampling_error(const struct analysis *analysis, double share)
{
	const struct weights *weights = &analysis->weights;
	/* Uneven snapshots are worth fewer even ones (Kish's effective sample size). */
	double snapshots =
		share_of(weights->wall_ns * weights->wall_ns, weights->square_duration_sum);

	return snapshots > 0 ? 1.96 * sqrt(fmax(0, share * (1 - share)) / snapshots) : NAN;
}
