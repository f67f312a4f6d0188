#include "dump/model/5-findings/brief.h"

#include "dump/profile/frames.h"
#include "dump/profile/library_calls.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double evidence_share(const struct brief *brief, double part_ns)
{
	return share_of(part_ns, brief->evidence_ns);
}

struct phrase say_duration(const struct brief *brief)
{
	return say("%s of the run", say_percent(fmin(1, share_of(brief->suspect->wall_ns,
								 brief->run->survey.wall_ns)))
					    .text);
}

struct phrase say_command(const struct profile *profile, int32_t process)
{
	const int longest = 80;
	struct phrase line = {""};

	FOR_EACH (argument, &profile->processes.items[process].command)
		line = say("%s%s%s", line.text, *line.text ? " " : "", *argument);
	return say("`%.*s%s`", longest, line.text, strlen(line.text) > (size_t)longest ? "…" : "");
}

struct phrase say_in_process(const struct brief *brief)
{
	return brief->process < 0 ? (struct phrase){""}
				  : say("; the process is %s",
					say_command(brief->profile, brief->process).text);
}

/* An object with no line of its own, such as a named critical section, gets that of its use. */
static struct phrase say_waited_object(const struct profile *profile, const struct object_row *row)
{
	const struct object *object = &profile->objects.items[row->object];

	if (object->line > 0 || row->sites.count == 0 || row->sites.items[0].location < 0)
		return say_object(profile, row->object);
	const struct location *site = &profile->locations.items[row->sites.items[0].location];
	const char *user = function_name(profile, site->function);

	/* The address of a stripped variable says less than who uses it. */
	if (!has_symbol(object->name) && strstr(object->name, " at ") && has_symbol(user))
		return say("the %s in %s", object_kind_name(object->kind), user);
	if (!function_is_programs(profile, site->function))
		return say_object(profile, row->object);
	return say_place(profile, object->name, site->file, site->line);
}

struct phrase say_named_caller(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	struct phrase caller = {""};
	struct stack stack = {0};

	if (has_symbol(brief->name) || !brief->main_entry)
		return caller;
	stack_of_activity(&stack, profile, entry_activity(brief->run, brief->main_entry));
	for (size_t i = stack.first_own; i < stack.frames.count; i++) {
		struct frame frame = stack.frames.items[i];

		if (frame.kind != FRAME_CODE || frame.index < 0)
			continue;
		if (frame.index == brief->function) {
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

static void add_clue(struct brief *brief, const struct clue *clue)
{
	const struct entry *entry = clue->root < 0 ? NULL : &brief->run->entries.items[clue->root];

	brief->evidence_ns += clue->time_ns;
	brief->handoff_ns += clue->root == ROOT_HANDOFF ? clue->time_ns : 0;
	charges_add(&brief->culprits, brief->profile, entry ? entry->key.activity : clue->root,
		    clue->time_ns);
	if (!entry)
		return;
	brief->reason_ns[entry_activity(brief->run, entry)->reason] += clue->time_ns;
	brief->personal_ns += entry->is_personal ? clue->time_ns : 0;
	if (activity_forks_team(brief->profile, entry_activity(brief->run, entry)))
		brief->fork_ns += clue->time_ns;
}

static void find_main_entry(struct brief *brief)
{
	const struct entry *entries = brief->run->entries.items;
	double *crew_ns = xcalloc(brief->run->crews.list.count, sizeof(*crew_ns));
	double *thread_ns = xcalloc(brief->profile->threads.count, sizeof(*thread_ns));
	int32_t crew = 0;
	double most_ns = 0;

	FOR_EACH (clue, &brief->suspect->clues) {
		if (clue->root < 0)
			continue;
		const struct entry_key *key = &entries[clue->root].key;

		crew_ns[key->crew] += clue->time_ns;
		thread_ns[key->thread] += clue->time_ns;
		crew = crew_ns[key->crew] > crew_ns[crew] ? key->crew : crew;
	}
	FOR_EACH (clue, &brief->suspect->clues) {
		if (clue->root < 0 || entries[clue->root].key.crew != crew)
			continue;
		if (clue->time_ns > most_ns) {
			most_ns = clue->time_ns;
			brief->main_entry = &entries[clue->root];
		}
		if (thread_ns[entries[clue->root].key.thread] > brief->thread_ns) {
			brief->thread = entries[clue->root].key.thread;
			brief->thread_ns = thread_ns[brief->thread];
		}
	}
	free(crew_ns);
	free(thread_ns);
}

static void find_place(struct brief *brief)
{
	const struct profile *profile = brief->profile;

	FOR_EACH (culprit, &brief->culprits) {
		if (culprit->function < 0 ||
		    (brief->function >= 0 && brief->function != culprit->function))
			continue;
		brief->function = culprit->function;
		brief->location = brief->location < 0 ? culprit->location : brief->location;
		brief->culprit_share = say_percent(evidence_share(brief, culprit->time_ns));
		break;
	}
	if (brief->process >= 0)
		brief->function = brief->location = PROFILE_NONE;
	else if (profile->processes.count > 1 && brief->thread >= 0)
		brief->process = profile->threads.items[brief->thread].process;
	brief->name = function_name(profile, brief->function);
	brief->culprit = say("%s%s",
			     (brief->location < 0 ? say_function(profile, brief->function)
						  : say_location(profile, brief->location))
				     .text,
			     say_named_caller(brief).text);
}

struct brief brief_prepare(const struct analysis *analysis, const struct suspect *suspect,
			   double cpus, double speedup)
{
	struct brief brief = {
		analysis,
		&analysis->run,
		analysis->profile,
		suspect,
		cpus,
		speedup,
		.thread = PROFILE_NONE,
		.function = suspect->function,
		.location = suspect->location,
		.process = suspect->launcher,
		.culprit_share = say_percent(0),
	};

	FOR_EACH (clue, &suspect->clues)
		add_clue(&brief, clue);
	charges_merge(&brief.culprits, brief.profile);
	find_main_entry(&brief);
	find_place(&brief);
	if (suspect->object >= 0) {
		brief.row = &analysis->objects.rows[suspect->object];
		brief.object = say_waited_object(brief.profile, brief.row);
	}
	return brief;
}

void brief_free(struct brief *brief)
{
	free(brief->culprits.items);
}
