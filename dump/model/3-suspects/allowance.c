/* The launcher allowed fewer CPUs than the program had threads ready for, while others idled. */
#include "dump/analysis/ranking.h"
#include "dump/model/3-suspects/inquest.h"

#include <math.h>

struct shortage {
	double wall_ns;   /* during which threads were ready beside idle CPUs */
	double wanted_ns; /* CPU time that they would have taken */
	double spare_ns;  /* and that they could have had */
};

/* The other ranks on a machine want its idle CPUs too, so each gets its share. */
static double spare_cpus(const struct profile *profile, const struct interval *interval)
{
	double idle = share_of((double)interval->spare_ns,
			       (double)(interval->end_ns - interval->start_ns));
	double allowed = (double)profile->machine.allowed.count;

	if (profile->run.rank < 0)
		return idle;
	return idle * allowed / fmax(allowed, (double)profile->machine.cpus.count - idle);
}

static struct shortage measure_shortage(const struct model_run *run)
{
	const struct profile *profile = run->profile;
	struct shortage shortage = {0};
	struct scheduler scheduler;
	struct cursor cursor;

	cursor_open(&cursor, run->view);
	scheduler_open(&scheduler, &cursor, &run->load);
	while (cursor_next(&cursor)) {
		double wanted = cursor_nominal(&cursor) - run->cpus;

		scheduler_advance(&scheduler);
		if (wanted <= 0)
			continue;
		shortage.wall_ns += cursor.duration_ns;
		shortage.wanted_ns += cursor.duration_ns * wanted;
		shortage.spare_ns +=
			cursor.duration_ns *
			fmin(wanted,
			     spare_cpus(profile, &profile->intervals.items[scheduler.interval]));
	}
	scheduler_close(&scheduler);
	cursor_close(&cursor);
	return shortage;
}

static bool has_spare_cpus(const struct profile *profile)
{
	FOR_EACH (interval, &profile->intervals)
		if (interval->spare_ns > 0)
			return true;
	return false;
}

void suspect_allowance(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	const struct machine *machine = &run->profile->machine;
	double quota_cpus = machine->quota_ns
				    ? (double)machine->quota_ns / (double)machine->period_ns
				    : MOST_CPUS;

	if (quota_cpus <= run->cpus || !has_spare_cpus(run->profile))
		return;
	struct shortage shortage = measure_shortage(run);
	double added = fmin(share_of(shortage.spare_ns, shortage.wall_ns), quota_cpus - run->cpus);

	/* Less than half a CPU is the slack of a machine that is full. */
	if (added < MAJORITY)
		return;
	struct suspect *suspect = suspect_for(inquest, CAUSE_BINDING, REMEDY_ALLOW_MORE_CPUS,
					      PROFILE_NONE, PROFILE_NONE);
	bool suffices = added * shortage.wall_ns >= NEARLY_ALL * shortage.wanted_ns;

	VECTOR_PUSH(&suspect->edits, {EDIT_ALLOW_CPUS, .amount = run->cpus + added});
	suspect->wall_ns = shortage.wall_ns;
	suspect->lost_ns = added * shortage.wall_ns;
	suspect->cpus[0] = (int32_t)lround(run->cpus + added);
	FOR_EACH (entry, &run->entries) {
		int32_t index = (int32_t)(entry - run->entries.items);

		if (entry->key.stance == STANCE_CROWDED)
			VECTOR_PUSH(&suspect->clues, {index, entry->seen_ns});
		/* With a CPU each, threads no longer spin while their peers queue. */
		if (suffices && comes_of_oversubscription(run, entry))
			VECTOR_PUSH(&suspect->edits, {EDIT_SCALE, index, 0});
	}
}
