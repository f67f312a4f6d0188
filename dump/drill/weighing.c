#include "dump/drill/weighing.h"

#include "dump/drill/events.h"

#include <stdlib.h>
#include <string.h>

static int32_t find_event(const struct profile *profile, const char *name, size_t length)
{
	FOR_EACH (event, &profile->events)
		if (strlen(event->name) == length && memcmp(event->name, name, length) == 0)
			return (int32_t)(event - profile->events.items);
	return PROFILE_NONE;
}

static bool refuse_event(const struct profile *profile, const char *name, struct problem *problem)
{
	char *names = xstrdup("normalized, cpu, wait, blame");

	FOR_EACH (event, &profile->events) {
		if (strlen(names) > sizeof(problem->text))
			break;
		char *longer = xasprintf("%s, %s", names, event->name);

		free(names);
		names = longer;
	}
	problem_set(problem, "--weight %s: %s has only %s%s", name, profile->path, names,
		    profile->events.count > 0 ? "" : "; qprof record --events adds events");
	free(names);
	return false;
}

bool weighing_choose(struct weighing *weighing, const struct view *view, enum metric metric,
		     const char *event, struct problem *problem)
{
	const struct profile *profile = view->profile;

	*weighing = (struct weighing){metric, PROFILE_NONE, false};
	if (!event)
		return true;
	const char *suffix = strrchr(event, ':') ?: "";
	bool amount = strcmp(suffix, ":amount") == 0 || strcmp(suffix, ":bytes") == 0;

	weighing->event = find_event(profile, event, strlen(event));
	if (weighing->event >= 0) {
		weighing->by_amount = !event_is_allocation(profile, weighing->event);
	} else if (amount || strcmp(suffix, ":count") == 0) {
		weighing->event = find_event(profile, event, (size_t)(suffix - event));
		weighing->by_amount = amount;
	}
	if (weighing->event < 0)
		return refuse_event(profile, event, problem);
	if (view->no_events)
		return problem_set(problem, "--weight %s: %s", event, view->no_events);
	return true;
}

char *weighing_name(const struct weighing *weighing, const struct profile *profile)
{
	if (weighing->event < 0)
		return xstrdup(metric_name(weighing->metric));
	const char *suffix = weighing->by_amount ? "" : ":count";

	if (event_is_allocation(profile, weighing->event))
		suffix = weighing->by_amount ? ":bytes" : "";
	return xasprintf("%s%s", profile->events.items[weighing->event].name, suffix);
}

static void add_events(weighed_list *stacks, const struct weighing *weighing,
		       const struct view *view)
{
	FOR_EACH (stage, &view->profile->stages) {
		FOR_EACH (row, &stage->events) {
			int64_t weight = weighing->by_amount ? row->amount : row->count;

			if (row->event == weighing->event && weight != 0 &&
			    view_selects_event(view, stage, row))
				VECTOR_PUSH(stacks, {event_activity(row), {(double)weight, 0, 0}});
		}
	}
}

weighed_list weigh_stacks(const struct weighing *weighing, const struct view *view,
			  const struct weights *weights)
{
	weighed_list stacks = {0};

	if (weighing->event >= 0) {
		add_events(&stacks, weighing, view);
		return stacks;
	}
	for (int32_t i = 0; i < (int32_t)view->profile->activities.count; i++) {
		const struct activity *activity = &view->profile->activities.items[i];
		struct cost cost = {
			activity_metric(weights, i, weighing->metric),
			activity->state == STATE_BUSY ? weights->activities[i].during.time_ns : 0,
			activity_metric(weights, i, METRIC_WAIT),
		};

		if (cost.weight > 0 || cost.busy_ns > 0 || cost.wait_ns > 0)
			VECTOR_PUSH(&stacks, {*activity, cost});
	}
	return stacks;
}
