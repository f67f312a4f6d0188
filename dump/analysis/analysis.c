#include "dump/analysis/analysis.h"

#include "dump/analysis/advice.h"
#include "dump/analysis/cpu_findings.h"

#include <math.h>
#include <stdlib.h>

/* A bound above this says nothing. */
#define HIGHEST_CEILING 1000

/* Of wall time. */
#define LOAD_LIMITED_SHARE 0.25

static void add_ceiling(struct analysis *analysis, int32_t object, double serial_ns)
{
	double wall_ns = analysis->weights.wall_ns;

	if (serial_ns * HIGHEST_CEILING > wall_ns)
		VECTOR_PUSH(&analysis->ceilings, {object, serial_ns, fmax(1, wall_ns / serial_ns)});
}

static void find_ceilings(struct analysis *analysis)
{
	add_ceiling(analysis, PROFILE_NONE, analysis->ledger.serial_wall_ns);
	FOR_EACH (object, &analysis->objects.ranked)
		add_ceiling(analysis, *object,
			    object_serial_ns(analysis->profile, *object,
					     analysis->objects.rows[*object].held.time_ns));
	RANK_BY(&analysis->ceilings, serial_ns);
}

static void charge_objects(struct analysis *analysis)
{
	const struct intern *faults = &analysis->ledger.faults;

	for (int32_t id = 0; id < (int32_t)faults->count; id++) {
		const struct fault *fault = intern_key(faults, id);
		const struct fault_sum *sum = intern_value(faults, id);

		if (fault->object >= 0)
			analysis->objects.rows[fault->object].lost_ns += sum->lost_ns;
	}
	objects_rank(&analysis->objects, analysis->view);
}

struct analysis *analysis_run(const struct view *view)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	struct weights *weights = &analysis->weights;

	analysis->view = view;
	analysis->profile = view->profile;
	analysis->cpus = usable_cpus(view->profile);
	weights_measure(weights, view);
	ledger_draw_up(&analysis->ledger, view, weights);
	analysis->functions = functions_tabulate(view, weights);
	objects_tabulate(&analysis->objects, view, weights);
	charge_objects(analysis);
	analysis->threads = threads_tabulate(view, weights);
	analysis->groups = groups_tabulate(view->profile, &analysis->threads);
	analysis->regions = regions_tabulate(view);
	analysis->kernel_waits = kernel_waits_tabulate(weights);
	analysis->deadlocks = deadlocks_find(view);
	find_ceilings(analysis);
	/* Nothing makes a run that never ends any faster. */
	if (analysis->deadlocks.count == 0 || view->profile->run.end == END_EXIT) {
		analysis->findings = findings_make(analysis);
		cpu_findings_add(analysis);
	}
	warnings_collect(analysis);
	analysis->verdict = advise_on_run(analysis);
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	weights_free(&analysis->weights);
	ledger_free(&analysis->ledger);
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

bool analysis_is_load_limited(const struct analysis *analysis)
{
	return analysis->ledger.requests_ns > LOAD_LIMITED_SHARE * analysis->weights.wall_ns;
}
