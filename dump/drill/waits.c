#include "dump/drill/waits.h"

static const struct {
	const char *name, *words;
} types[] = {
#define TYPE_ROW(enumerator, name, words) {name, words},
	WAIT_TYPES(TYPE_ROW)
#undef TYPE_ROW
};

static enum wait_type type_of(const struct profile *profile, const struct activity *activity)
{
	static const enum wait_type by_family[] = {
		[FAMILY_LOCK] = WAIT_LOCK,        [FAMILY_BARRIER] = WAIT_BARRIER,
		[FAMILY_SIGNAL] = WAIT_CONDITION, [FAMILY_JOIN] = WAIT_IDLE,
		[FAMILY_IDLE] = WAIT_IDLE,
	};

	if (activity->object >= 0)
		return by_family[object_family(profile, activity->object)];
	if (activity->state == STATE_READY)
		return WAIT_PREEMPTED;
	switch (activity->reason) {
	case REASON_HIDDEN_LOCK:
		return WAIT_LOCK;
	case REASON_IO:
		return WAIT_IO;
	case REASON_PAGE_FAULT:
		return WAIT_PAGE_FAULT;
	case REASON_SLEEP:
		return WAIT_SLEEP;
	case REASON_REQUEST:
		return WAIT_REQUEST;
	default:
		return WAIT_OTHER;
	}
}

struct wait_leaf wait_leaf_of(const struct profile *profile, const struct activity *activity)
{
	return (struct wait_leaf){type_of(profile, activity), activity->object, activity->target};
}

const char *wait_type_name(enum wait_type type)
{
	return types[type].name;
}

const char *wait_leaf_subject(const struct profile *profile, struct wait_leaf leaf)
{
	if (leaf.object >= 0)
		return profile->objects.items[leaf.object].name;
	return leaf.target >= 0 ? profile->targets.items[leaf.target] : NULL;
}

char *wait_leaf_label(const struct profile *profile, struct wait_leaf leaf)
{
	const char *subject = wait_leaf_subject(profile, leaf);

	return xasprintf("[%s%s%s]", types[leaf.type].words, subject ? ": " : "", subject ?: "");
}

static void drop_library_frames(struct stack *stack, const struct profile *profile, size_t spared)
{
	size_t end = stack->frames.count;

	while (end > stack->first_own && stack->frames.items[end - 1].kind == FRAME_CODE &&
	       !function_is_programs(profile, stack->frames.items[end - 1].index))
		end--;
	if (end > stack->first_own && stack->frames.items[end - 1].kind != FRAME_THREAD &&
	    end + spared < stack->frames.count)
		stack->frames.count = end + spared;
}

void stack_for_tree(struct stack *stack, const struct profile *profile,
		    const struct activity *activity)
{
	stack_with_creators(stack, profile, activity);
	if (!activity_runs(activity))
		drop_library_frames(stack, profile, activity->object < 0);
}
