/* On a machine with fast and slow cores, even work ends at different times. */
#include "dump/analysis/ranking.h"
#include "dump/model/1-run/run.h"

#include <math.h>
#include <stdlib.h>

double *cpu_slowness(const struct machine *machine)
{
	double *slowness = NULL;

	FOR_EACH (cpu, &machine->cpus) {
		if (cpu->speed_percent == 0 || cpu->speed_percent == 100)
			continue;
		slowness = slowness ?: xcalloc(PROFILE_MAX_CPUS, sizeof(*slowness));
		slowness[cpu->id] = 1 - cpu->speed_percent / 100.0;
	}
	return slowness;
}

struct lane_work {
	double work_ns, slow_ns;
};

/* How much of its longest lane's excess over the mean would go if all cores were the fastest. */
static double share_of_cores(const struct gang *gang, const struct lane_work *lanes)
{
	struct lane_work longest = {0};
	struct lane_work mean = {0};

	FOR_EACH (index, &gang->lanes) {
		const struct lane_work *lane = &lanes[*index];

		longest = lane->work_ns > longest.work_ns ? *lane : longest;
		mean.work_ns += lane->work_ns / (double)gang->lanes.count;
		mean.slow_ns += lane->slow_ns / (double)gang->lanes.count;
	}
	return fmin(1, share_of(longest.slow_ns - mean.slow_ns, longest.work_ns - mean.work_ns));
}

void run_weigh_cores(struct model_run *run)
{
	struct lane_work *lanes = xcalloc(run->lanes.count, sizeof(*lanes));

	FOR_EACH (entry, &run->entries) {
		if (entry->key.stance != STANCE_WORKING)
			continue;
		lanes[entry->lane].work_ns += entry->seen_ns;
		lanes[entry->lane].slow_ns += entry->slow_ns;
	}
	FOR_EACH (gang, &run->gangs) {
		double share = share_of_cores(gang, lanes);

		gang->slow_core_share = share >= SLOW_CORE_SHARE ? share : 0;
	}
	FOR_EACH (loss, &run->losses)
		if (loss->key.cause == CAUSE_IMBALANCE && loss_awaits_slow_core(run, loss))
			loss->key.cause = CAUSE_BINDING;
	free(lanes);
}

bool loss_awaits_slow_core(const struct model_run *run, const struct loss *loss)
{
	const struct entry *root = loss->key.root < 0 ? NULL : &run->entries.items[loss->key.root];

	return (loss->key.cause == CAUSE_IMBALANCE || loss->key.cause == CAUSE_BINDING) && root &&
	       root->key.stance == STANCE_WORKING &&
	       run->gangs.items[entry_gang(run, root)].slow_core_share > 0;
}
