/* How far the summary can be trusted. */
#include "dump/profile/trust.h"

#include "dump/summary/summary.h"

#include <math.h>
#include <string.h>

static struct phrase say_placement(const struct sampler *sampler)
{
	struct phrase placement =
		say("%s%s", sampler->placement, sampler->cpus.count > 0 ? ", on CPU" : "");

	FOR_EACH (cpu, &sampler->cpus)
		placement = say("%s %d", placement.text, *cpu);
	return placement;
}

static struct phrase say_exactness(const struct analysis *analysis)
{
	if (!analysis->view->exact)
		return say("none: exact counts cannot be split by this selection");
	if (!profile_counts_are_whole(analysis->profile))
		return say("some are missing or merged: see the warnings");
	return say("calls, acquisitions, waits for objects and OpenMP regions are exact");
}

static struct phrase say_stacks(const struct sampler *sampler)
{
	double rooted = (double)sampler->rooted_stacks / (double)sampler->stacks;
	double most = sampler->rooted_stacks < sampler->stacks ? 0.99 : 1;

	return say("%s unwound, %s to their root", say_count((double)sampler->stacks).text,
		   say_percent(fmin(rooted, most)).text);
}

static struct phrase say_dropped(const struct profile *profile)
{
	double cut = (double)(profile->sampler.stacks - profile->sampler.rooted_stacks);
	bool has_notices = profile->losses.count > 0 || profile->warnings.count > 0;

	if (profile_dropped_nothing(profile))
		return say("nothing");
	if (cut <= 0)
		return say("see the warnings");
	return say("the outer frames of %s%s", say_amount(cut, "stack").text,
		   has_notices ? "; see also the warnings" : "");
}

static void add_fact(json_t *facts, const char *name, struct phrase fact)
{
	json_t *entry = add_entry(facts);

	put_text(entry, "name", name);
	put_text(entry, "text", fact.text);
}

static json_t *summary_facts(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	const struct sampler *sampler = &profile->sampler;
	const struct load *load = &analysis->run.load;
	double wall_ns = analysis->weights.wall_ns;
	json_t *facts = json_array();

	add_fact(facts, "snapshots",
		 say("%s taken, %s used, one every %s", say_count((double)sampler->snapshots).text,
		     say_count(analysis_snapshots(analysis)).text,
		     say_time(wall_ns / analysis_snapshots(analysis)).text));
	if (analysis->weights.snapshots > 0)
		add_fact(facts, "error",
			 say("±%.1f points on a share of 50%%, ±%.1f on one of 5%% (95%% "
			     "confidence)",
			     100 * sampling_error(analysis, 0.5),
			     100 * sampling_error(analysis, 0.05)));
	add_fact(facts, "counts", say_exactness(analysis));
	add_fact(facts, "sampler",
		 say("%s; it used %s of CPU time", say_placement(sampler).text,
		     say_time((double)sampler->cpu_ns).text));
	if (sampler->stacks > 0)
		add_fact(facts, "stacks", say_stacks(sampler));
	if (sampler->undecoded_stacks > 0)
		add_fact(facts, "no address",
			 say("%s had code that could not be decoded, or that had overwritten its "
			     "address; they count as work",
			     say_amount((double)sampler->undecoded_stacks, "stack").text));
	add_fact(facts, "other load",
		 say("%s CPUs; the hypervisor took %s",
		     say_mean(share_of(load->other_ns, wall_ns)).text,
		     say_mean(share_of(load->steal_ns, wall_ns)).text));
	add_fact(facts, "dropped", say_dropped(profile));
	add_fact(facts, "machine", say("%s, %s", profile->run.host, profile->machine.model));
	add_fact(facts, "not seen",
		 say("stalls on memory that threads do not share (compare thread counts with "
		     "--scaling), and busy-waits that call functions and never pause (use --spin "
		     "or qprof.h): both look busy"));
	return facts;
}

json_t *summary_trust(const struct analysis *analysis)
{
	const struct sampler *sampler = &analysis->profile->sampler;
	json_t *trust = json_object();

	put(trust, "snapshots", json_integer(sampler->snapshots));
	put(trust, "snapshots_used", summary_count(analysis_snapshots(analysis)));
	put(trust, "sampling_error", summary_number(sampling_error(analysis, 0.5)));
	put_text(trust, "placement", sampler->placement);
	put_seconds(trust, "sampler_cpu_s", (double)sampler->cpu_ns);
	put(trust, "stacks", json_integer(sampler->stacks));
	put(trust, "rooted_stacks", json_integer(sampler->rooted_stacks));
	put(trust, "undecoded_stacks", json_integer(sampler->undecoded_stacks));
	put_seconds(trust, "other_cpu_s", analysis->run.load.other_ns);
	put(trust, "exact_counts",
	    json_boolean(analysis->view->exact && profile_counts_are_whole(analysis->profile)));
	put(trust, "dropped_nothing", json_boolean(profile_dropped_nothing(analysis->profile)));
	put(trust, "facts", summary_facts(analysis));
	return trust;
}

/* These are shown above the findings. */
static bool doubts_findings(const struct warning *warning)
{
	static const char *const codes[] = {"too_short", "other_load", "steal"};

	for (size_t i = 0; i < ARRAY_LENGTH(codes); i++)
		if (strcmp(warning->code, codes[i]) == 0)
			return true;
	return false;
}

json_t *summary_warnings(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (warning, &analysis->warnings)
		json_array_append_new(
			array, json_pack("{ss ss sI sb}", "code", warning->code, "message",
					 warning->message, "count", (json_int_t)warning->count,
					 "doubts_findings", doubts_findings(warning)));
	return array;
}
