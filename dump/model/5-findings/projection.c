/* The run on more CPUs. */
#include "dump/model/5-findings/brief.h"

#include "dump/analysis/short_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CREWS_NAMED 4

struct projection projection_make(const struct analysis *analysis, double cpus)
{
	const struct model_run *run = &analysis->run;

	return (struct projection){
		cpus,
		gain_between(run, cpus, predict(run, run->cpus, NULL), predict(run, cpus, NULL)),
		findings_make(analysis, cpus)};
}

static struct phrase say_crew(const struct model_run *run, size_t index)
{
	const struct profile *profile = run->profile;
	const struct crew *crew = &run->crews.list.items[index];

	if (crew->region >= 0)
		return say("the OpenMP team");
	const struct thread *thread = &profile->threads.items[crew->members.items[0]];
	int32_t function = run->survey.paths.nodes.items[crew->trunk].function;

	if (thread->process >= 0 && thread->tid == profile->processes.items[thread->process].pid)
		return say("%s", profile->processes.items[thread->process].name);
	return say("%s", function < 0 ? thread->name : function_name(profile, function));
}

/* "the OpenMP team (2 threads), compress (4 threads)", or nothing. */
static struct phrase say_crews(const struct model_run *run, bool growing)
{
	struct phrase list = {""};
	int named = 0;

	for (size_t i = 0; i < run->crews.list.count && named <= CREWS_NAMED; i++) {
		if (run->staffs[i].grows != growing || run->staffs[i].width == 1 ||
		    !run->roles.of_crew[i].is_major)
			continue;
		struct phrase crew =
			say("%.60s (%.0f at a time)", say_crew(run, i).text, run->staffs[i].width);

		if (strstr(list.text, crew.text))
			continue;
		list = say("%s%s%s", list.text, named ? ", " : "",
			   named < CREWS_NAMED ? crew.text : "and more");
		named++;
	}
	return list;
}

char *projection_assumptions(const struct model_run *run)
{
	struct phrase growing = say_crews(run, true);
	struct phrase fixed = say_crews(run, false);

	return xasprintf(
		"%s%s%s%s. A run on %s cannot show what more CPUs will lose to memory bandwidth, "
		"shared "
		"caches and slower hand-overs, or whether there will be enough pieces of work.",
		*growing.text ? "Taken to grow with the CPUs: "
			      : "No team is sized to the CPUs, so none is taken to grow",
		growing.text, *fixed.text ? ". Taken to stay: " : "", fixed.text,
		say_amount(run->cpus, "CPU").text);
}

static struct phrase say_limit(const struct profile *profile, const struct finding *finding)
{
	const struct suspect *suspect = finding->suspect;

	if (suspect->cause == CAUSE_CONTENTION && suspect->object >= 0)
		return say("%s", profile->objects.items[suspect->object].name);
	if (suspect->remedy == REMEDY_MORE_JOBS)
		return say("the number of jobs");
	if (suspect->cause == CAUSE_TOO_FEW_THREADS || suspect->remedy == REMEDY_WIDER_POOL)
		return say("the number of threads");
	if (suspect->cause == CAUSE_STARVATION && suspect->object < 0 && finding->process >= 0)
		return say("%s", profile->processes.items[finding->process].name);
	if (finding->function < 0 && suspect->cause == CAUSE_SERIAL)
		return say("serial code");
	if (finding->function < 0)
		return say("the loss to %s", cause_name(suspect->cause));
	return say("%s (%s)", function_name(profile, finding->function),
		   cause_name(suspect->cause));
}

/* With no end of CPUs, the mean number in use is where more of them stop paying. */
char *projection_outlook(const struct analysis *analysis)
{
	const struct model_run *run = &analysis->run;

	if (analysis->suspects.count == 0 || run_is_load_limited(run) || run->cpus < 2)
		return NULL;
	double horizon = fmax(HORIZON_CPUS, 4 * run->cpus);
	double useful = fmax(1, (run->busy_ns - run->hooks_ns) / predict(run, horizon, NULL));

	if (useful > horizon / 4)
		return xasprintf("Nothing that was seen limits it below about %.0f CPUs.",
				 horizon / 4);
	finding_list findings = findings_make(analysis, fmax(run->cpus, 2 * ceil(useful)));
	char *outlook = NULL;

	if (findings.count > 0) {
		struct phrase limit = say_limit(run->profile, &findings.items[0]);

		outlook = xasprintf("%s, %s is the limit.",
				    round(useful) <= run->cpus
					    ? "On more CPUs"
					    : say("Beyond about %.0f CPUs", useful).text,
				    say_with_short_names(run->profile, limit.text).text);
	}
	findings_free(&findings);
	return outlook;
}
