/* Sums up a run in a sentence or two. */
#include "dump/analysis/analysis.h"
#include "dump/analysis/words.h"

#include <math.h>
#include <stdlib.h>

/* The function that is the only one busy for longest. */
static struct charge longest_alone(const struct analysis *analysis)
{
	charge_list charges = {0};
	struct charge longest = {PROFILE_NONE, PROFILE_NONE, 0};

	for (int32_t i = 0; i < (int32_t)analysis->profile->activities.count; i++)
		if (analysis->weights.activities[i].level_ns[LEVEL_SERIAL] > 0)
			charges_add(&charges, analysis->profile, i,
				    analysis->weights.activities[i].level_ns[LEVEL_SERIAL]);
	charges_merge(&charges, analysis->profile);
	if (charges.count > 0)
		longest = charges.items[0];
	free(charges.items);
	return longest;
}

/* Two limits that are about as tight hide each other: fixing either one gains little. */
static struct phrase say_why_no_fix(const struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	struct charge alone = longest_alone(analysis);
	double alone_share = share_of(alone.time_ns, analysis->weights.wall_ns);
	enum cause worst = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (ledger->lost_ns[cause] > ledger->lost_ns[worst])
			worst = cause;
	double lost_share = share_of(ledger->lost_ns[worst], ledger->capacity_ns);
	struct phrase loss =
		say("The largest loss is %s (%s)", cause_name(worst), say_percent(lost_share).text);

	if (lost_share < 1 - WELL_USED_SHARE)
		return say("No single fix gains much: the losses are small and scattered.");
	if (worst >= CAUSE_IDLE || alone.function < 0 || alone_share < MAJORITY)
		return say("%s, but no single fix gains much.", loss.text);
	return say("%s, but ending it gains little alone: %s runs on one thread for %s of the run, "
		   "and is the next limit. Fix both.",
		   loss.text, say_function(analysis->profile, alone.function).text,
		   say_percent(alone_share).text);
}

static struct phrase say_use_of_cpus(const struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double ready = 0;
	double used = share_of(ledger->busy_ns + analysis->run.unconfirmed_ns,
			       ledger->capacity_ns - ledger->lost_ns[CAUSE_STEAL] -
				       ledger->lost_ns[CAUSE_OVERHEAD]);
	bool faulty = analysis->findings.count > 0 &&
		      analysis->findings.items[0].gain.speedup >= NOTABLE_SPEEDUP;

	FOR_EACH (group, &analysis->groups)
		ready += share_of(group->state_ns[STATE_READY], analysis->weights.wall_ns);
	if (run_is_load_limited(&analysis->run))
		return say(
			"The program is idle, waiting for outside requests, for %s of the run. To "
			"see what limits it, profile it under full load.",
			say_percent(share_of(run_requests_ns(&analysis->run),
					     analysis->weights.wall_ns))
				.text);
	if (ledger->waste_ns > (NOTABLE_SPEEDUP - 1) * ledger->busy_ns)
		return say("The program does work on %s of its %s, and occupies %s more with "
			   "waste.%s%s",
			   say_mean(mean_effective(&analysis->weights.run)).text,
			   say_amount(analysis->cpus, "CPU").text,
			   say_mean(share_of(ledger->waste_ns, analysis->weights.wall_ns)).text,
			   faulty ? "" : " ", faulty ? "" : say_why_no_fix(analysis).text);
	if (faulty || used < WELL_USED_SHARE)
		return say("The program keeps %s of its %s busy.%s%s",
			   say_mean(mean_effective(&analysis->weights.run)).text,
			   say_amount(analysis->cpus, "CPU").text, faulty ? "" : " ",
			   faulty ? "" : say_why_no_fix(analysis).text);
	if (round(ready) >= 1)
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

char *verdict_make(const struct analysis *analysis)
{
	if (analysis->deadlocks.count > 0)
		return xstrdup("The program is deadlocked.");
	if (analysis->weights.snapshots == 0)
		return xstrdup("There are no snapshots to draw conclusions from.");
	if (analysis->profile->run.end != END_EXIT) {
		struct stuck_wait wait = longest_stuck_lock_wait(analysis->view);

		if (wait.stuck_ns > fmin(HUNG_NS, analysis->weights.wall_ns / 2))
			return xstrdup(say_hang(analysis->profile, &wait).text);
	}
	return xstrdup(say_use_of_cpus(analysis).text);
}
