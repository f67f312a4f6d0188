/* The summary's predictions: findings, --what-if and --cores. */
#include "dump/summary/summary.h"

#include <math.h>
#include <stdlib.h>

static struct phrase say_range(struct gain gain)
{
	return say("%s to %s", say_speedup(gain.low).text, say_speedup(gain.high).text);
}

static void put_gain(json_t *entry, const char *key, struct gain gain)
{
	put(entry, key, summary_number(gain.speedup));
	put(entry, "speedup_low", summary_number(gain.low));
	put(entry, "speedup_high", summary_number(gain.high));
	put_text(entry, "range", say_range(gain).text);
}

json_t *summary_findings(const struct analysis *analysis, const finding_list *findings)
{
	const struct profile *profile = analysis->profile;
	json_t *array = json_array();

	FOR_EACH (finding, findings) {
		json_t *entry = add_entry(array);
		int32_t object = finding->suspect->object;
		int32_t waste = finding->suspect->waste;

		put_text(entry, "cause", cause_name(finding->suspect->cause));
		put_text(entry, "object",
			 object >= 0 ? profile->objects.items[object].name
			 : waste >= 0 && profile->wastes.items[waste].uses.count
				 ? profile->wastes.items[waste].name
				 : NULL);
		put_location(entry, profile, finding->location);
		if (finding->function >= 0 && finding->location < 0) {
			const struct function *function =
				&profile->functions.items[finding->function];

			put_text(entry, "function", function->name);
			put_source(entry, profile, function->file, function->line);
		}
		put(entry, "command",
		    finding->process < 0
			    ? NULL
			    : summary_texts(&profile->processes.items[finding->process].command));
		put_seconds(entry, "lost_cpu_s", finding->suspect->lost_ns);
		put(entry, "lost_share",
		    finding_adds_cpus(finding)
			    ? NULL
			    : summary_number(share_of(finding->suspect->lost_ns,
						      analysis->ledger.capacity_ns)));
		put_gain(entry, "predicted_speedup", finding->gain);
		put_text(entry, "title", finding->title);
		put_text(entry, "evidence", finding->evidence);
		put_text(entry, "hint", finding->hint);
	}
	return array;
}

json_t *summary_what_if(const struct analysis *analysis, const string_list *changes,
			struct gain gain)
{
	double wall_ns = analysis->weights.wall_ns;
	json_t *entry = json_object();
	struct phrase title = say("What if");
	struct phrase change = say("no faster");

	FOR_EACH (text, changes)
		title = say("%s %s", title.text, *text);
	if (gain.speedup >= 1.005)
		change =
			say("%s faster (%s)", say_speedup(gain.speedup).text, say_range(gain).text);
	else if (gain.speedup <= 0.995)
		change = say("%s slower", say_speedup(1 / gain.speedup).text);
	put(entry, "changes", summary_texts(changes));
	put_seconds(entry, "predicted_wall_s", wall_ns / gain.speedup);
	put_gain(entry, "predicted_speedup", gain);
	put_text(entry, "title", title.text);
	put_text(entry, "text",
		 say("The run would take about %s instead of %s: %s.",
		     say_time(wall_ns / gain.speedup).text, say_time(wall_ns).text, change.text)
			 .text);
	return entry;
}

static struct phrase say_projection(struct gain gain)
{
	if (fabs(gain.speedup - 1) < SLIGHT)
		return say("about as fast as this run");
	return say("about %s as fast as this run (%s)", say_speedup(gain.speedup).text,
		   say_range(gain).text);
}

void put_projections(json_t *summary, const struct analysis *analysis, const index_list *cores)
{
	json_t *array = json_array();
	char *assumptions = projection_assumptions(&analysis->run);

	FOR_EACH (cpus, cores) {
		struct projection projection = projection_make(analysis, *cpus);
		json_t *entry = add_entry(array);

		put(entry, "cpus", json_integer(*cpus));
		put_gain(entry, "speedup", projection.gain);
		put_text(entry, "text", say_projection(projection.gain).text);
		put(entry, "findings", summary_findings(analysis, &projection.findings));
		findings_free(&projection.findings);
	}
	put(summary, "projection", array);
	put_text(summary, "projection_assumptions", assumptions);
	free(assumptions);
}
