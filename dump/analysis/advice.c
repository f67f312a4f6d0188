#include "dump/analysis/advice.h"

#include "dump/analysis/brief.h"
#include "dump/profile/frames.h"

#include <stdlib.h>
#include <string.h>

double evidence_share(const struct brief *brief, double part_ns)
{
	return share_of(part_ns, brief->finding->evidence_ns);
}

/* An object with no line of its own, such as a named critical section, gets that of its use. */
static struct phrase say_waited_object(const struct profile *profile, const struct object_row *row)
{
	const struct object *object = &profile->objects.items[row->object];

	if (object->line > 0 || row->sites.count == 0 || row->sites.items[0].location < 0)
		return say_object(profile, row->object);
	const struct location *site = &profile->locations.items[row->sites.items[0].location];

	if (!function_is_programs(profile, site->function))
		return say_object(profile, row->object);
	return say_place(profile, object->name, site->file, site->line);
}

struct phrase say_named_caller(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	struct phrase caller = {""};
	struct stack stack = {0};

	if (has_symbol(brief->function) || brief->finding->main_activity < 0)
		return caller;
	stack_of_activity(&stack, profile,
			  &profile->activities.items[brief->finding->main_activity]);
	for (size_t i = stack.first_own; i < stack.frames.count; i++) {
		struct frame frame = stack.frames.items[i];

		if (frame.kind != FRAME_CODE || frame.index < 0)
			continue;
		if (frame.index == brief->finding->function) {
			free(stack.frames.items);
			return caller;
		}
		const struct function *function = &profile->functions.items[frame.index];

		if (has_symbol(function->name) && !strchr("_[", function->name[0]))
			caller = say(" (under %s)", function->name);
	}
	free(stack.frames.items);
	return (struct phrase){""};
}

static struct brief prepare_brief(const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->profile;
	struct brief brief = {
		.analysis = analysis,
		.profile = profile,
		.finding = finding,
		.culprit = say_location(profile, finding->location),
		.function = function_name(profile, finding->function),
		.culprit_share = say_percent(0),
	};

	if (finding->fault.object >= 0) {
		brief.row = &analysis->objects.rows[finding->fault.object];
		brief.object = say_waited_object(profile, brief.row);
	}
	brief.culprit = say("%s%s", brief.culprit.text, say_named_caller(&brief).text);
	FOR_EACH (culprit, &finding->culprits)
		if (culprit->function == finding->function)
			brief.culprit_share = say_percent(evidence_share(&brief, culprit->time_ns));
	return brief;
}

void advise_on_finding(const struct analysis *analysis, struct finding *finding)
{
	static struct advice (*const advisers[CAUSE_COUNT])(const struct brief *) = {
		[CAUSE_OVERSUBSCRIPTION] = advise_on_oversubscription,
		[CAUSE_BINDING] = advise_on_binding,
		[CAUSE_NO_CPU] = advise_on_no_cpu,
		[CAUSE_CONTENTION] = advise_on_contention,
		[CAUSE_IMBALANCE] = advise_on_imbalance,
		[CAUSE_STARVATION] = advise_on_starvation,
		[CAUSE_IO] = advise_on_kernel_wait,
		[CAUSE_SLEEP] = advise_on_kernel_wait,
		[CAUSE_SERIAL] = advise_on_serial,
		[CAUSE_TOO_FEW_THREADS] = advise_on_too_few_threads,
	};
	struct brief brief = prepare_brief(analysis, finding);
	struct advice advice = advisers[finding->fault.cause](&brief);

	finding->title = xstrdup(advice.title.text);
	finding->evidence = xstrdup(advice.evidence.text);
	finding->hint = xstrdup(advice.hint.text);
}
