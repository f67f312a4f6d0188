/* Sums up a run in a sentence or two. */
#include "dump/analysis/advice.h"
#include "dump/analysis/words.h"

#include <math.h>

#define WELL_USED_SHARE 0.85

static struct phrase say_use_of_cpus(const struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double ready = 0;
	double used = share_of(ledger->busy_ns + ledger->unconfirmed_ns,
			       ledger->capacity_ns - ledger->lost_ns[CAUSE_STEAL] -
				       ledger->lost_ns[CAUSE_OVERHEAD]);
	bool faulty = analysis->findings.count > 0 &&
		      analysis->findings.items[0].speedup >= NOTABLE_SPEEDUP;

	FOR_EACH (group, &analysis->groups)
		ready += share_of(group->state_ns[STATE_READY], analysis->weights.wall_ns);
	if (analysis_is_load_limited(analysis))
		return say(
			"The program is idle, waiting for outside requests, for %s of the run. To "
			"see what limits it, profile it under full load.",
			say_percent(share_of(ledger->requests_ns, analysis->weights.wall_ns)).text);
	if (faulty || used < WELL_USED_SHARE)
		return say("The program keeps %s of its %s busy%s.",
			   say_mean(mean_effective(&analysis->weights.run)).text,
			   say_amount(analysis->cpus, "CPU").text,
			   faulty ? "" : ", but no single cause is worth fixing");
	if (ready >= 0.5)
		return say(
			"The program uses its %s well, and has ready threads for about %.0f more.",
			say_amount(analysis->cpus, "CPU").text, round(ready));
	return say("The program uses its %s well.", say_amount(analysis->cpus, "CPU").text);
}

char *advise_on_run(const struct analysis *analysis)
{
	if (analysis->deadlocks.count > 0)
		return xstrdup("The program is deadlocked.");
	if (analysis->weights.snapshots == 0)
		return xstrdup("There are no snapshots to draw conclusions from.");
	return xstrdup(say_use_of_cpus(analysis).text);
}
