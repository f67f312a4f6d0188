/* Sums up a run in a sentence or two. */
#include "dump/analysis/advice.h"
#include "dump/analysis/words.h"

#include <math.h>

#define WELL_USED_SHARE 0.85

/* A lock wait that has lasted this long, or half of the run, may be why the run was stopped. */
#define HUNG_NS 2e9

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

static struct phrase say_hang(const struct profile *profile, const struct stuck_wait *wait)
{
	struct phrase taken = {""};

	if (wait->taken_at >= 0)
		taken = say(", taken in %s", say_location(profile, wait->taken_at).text);
	return say("No cycle of waits was found, but at the end %s had waited %s for %s, which %s "
		   "holds%s.",
		   profile->threads.items[wait->thread].name, say_time(wait->stuck_ns).text,
		   say_object(profile, wait->object).text,
		   profile->threads.items[wait->holder].name, taken.text);
}

char *advise_on_run(const struct analysis *analysis)
{
	if (analysis->deadlocks.count > 0)
		return xstrdup("The program is deadlocked.");
	if (analysis->weights.snapshots == 0)
		return xstrdup("There are no snapshots to draw conclusions from.");
	struct stuck_wait wait = longest_stuck_lock_wait(analysis->view);

	if (analysis->profile->run.end != END_EXIT &&
	    wait.stuck_ns > fmin(HUNG_NS, analysis->weights.wall_ns / 2))
		return xstrdup(say_hang(analysis->profile, &wait).text);
	return xstrdup(say_use_of_cpus(analysis).text);
}
