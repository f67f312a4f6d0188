#include "dump/profile/frames.h"

#include "dump/profile/waste.h"

#include <string.h>

static struct frame code_frame(const struct profile *profile, int32_t location)
{
	return (struct frame){FRAME_CODE, location_function(profile, location), location};
}

void stack_of_context(struct stack *stack, const struct profile *profile, int32_t context)
{
	size_t depth = context < 0 ? 0 : (size_t)profile->contexts.items[context].depth;

	stack->frames.items = vector_reserve(stack->frames.items, &stack->frames.capacity,
					     depth + 1, sizeof(struct frame));
	stack->frames.count = depth;
	stack->first_own = 0;
	while (depth-- > 0) {
		const struct context *node = &profile->contexts.items[context];

		stack->frames.items[depth] =
			node->kind == FRAME_CODE
				? code_frame(profile, node->index)
				: (struct frame){node->kind, node->index, node->site};
		if (node->kind == FRAME_THREAD && stack->first_own == 0)
			stack->first_own = depth;
		context = node->parent;
	}
}

/* A thread with no stack of its own gets one function, above whatever it holds. */
static void ensure_own_function(struct stack *stack, struct frame function)
{
	size_t at = stack->first_own;

	for (size_t i = at; i < stack->frames.count; i++)
		if (stack->frames.items[i].kind == FRAME_CODE)
			return;
	if (at < stack->frames.count && stack->frames.items[at].kind == FRAME_THREAD)
		at++;
	VECTOR_PUSH(&stack->frames, function);
	memmove(stack->frames.items + at + 1, stack->frames.items + at,
		(stack->frames.count - 1 - at) * sizeof(struct frame));
	stack->frames.items[at] = function;
}

void stack_with_creators(struct stack *stack, const struct profile *profile,
			 const struct activity *activity)
{
	stack_of_context(stack, profile, activity->context);
	ensure_own_function(stack, code_frame(profile, activity_leaf(profile, activity)));
}

void stack_of_activity(struct stack *stack, const struct profile *profile,
		       const struct activity *activity)
{
	stack_with_creators(stack, profile, activity);
	if (activity->reason != REASON_NONE) {
		stack->frames.count -= stack->first_own;
		memmove(stack->frames.items, stack->frames.items + stack->first_own,
			stack->frames.count * sizeof(struct frame));
		stack->first_own = 0;
	}
}

const char *frame_name(const struct profile *profile, struct frame frame)
{
	if (frame.kind == FRAME_HELD)
		return profile->objects.items[frame.index].name;
	if (frame.kind == FRAME_THREAD)
		return profile->groups.items[frame.index].name;
	return function_name(profile, frame.index);
}

/* An object with no name of its own is called "mutex in open_cache (cache.c:14)". */
static char *held_label(const struct object *object)
{
	const char *kind = object_kind_name(object->kind);
	size_t length = strlen(kind);

	if (strncmp(object->name, kind, length) == 0 && object->name[length] == ' ')
		return xasprintf("[%s]", object->name);
	return *object->name == '[' ? xstrdup(object->name)
				    : xasprintf("[%s %s]", kind, object->name);
}

char *frame_label(const struct profile *profile, struct frame frame)
{
	const char *name = frame_name(profile, frame);

	if (frame.kind == FRAME_HELD)
		return held_label(&profile->objects.items[frame.index]);
	return frame.kind == FRAME_THREAD ? xasprintf("[thread %s]", name) : xstrdup(name);
}

char *wait_label(const struct profile *profile, const struct activity *activity)
{
	if (activity->state == STATE_BUSY)
		return NULL;
	if (activity->state == STATE_WASTING)
		return xasprintf("[%s %s]",
				 waste_kind_name(activity_waste(profile, activity)->kind),
				 activity_waste(profile, activity)->name);
	if (activity->object >= 0)
		return xasprintf("[wait %s]", profile->objects.items[activity->object].name);
	if (activity->state == STATE_READY)
		return xstrdup("[preempted]");
	if (activity->target >= 0)
		return xasprintf("[%s %s]", reason_name(activity->reason),
				 profile->targets.items[activity->target]);
	if (activity->reason == REASON_UNKNOWN)
		return xstrdup("[blocked]");
	return xasprintf("[%s]", reason_name(activity->reason));
}

/* Id 0 is the unknown function; then come the functions, the objects and the groups. */
static int32_t first_id(const struct profile *profile, enum frame_kind kind)
{
	size_t id = 1;

	if (kind != FRAME_CODE)
		id += profile->functions.count;
	if (kind == FRAME_THREAD)
		id += profile->objects.count;
	return (int32_t)id;
}

size_t frame_id_count(const struct profile *profile)
{
	return (size_t)first_id(profile, FRAME_THREAD) + profile->groups.count;
}

int32_t frame_id(const struct profile *profile, struct frame frame)
{
	return first_id(profile, frame.kind) + frame.index;
}

struct frame frame_from_id(const struct profile *profile, int32_t id)
{
	enum frame_kind kind = FRAME_CODE;

	if (id >= first_id(profile, FRAME_THREAD))
		kind = FRAME_THREAD;
	else if (id >= first_id(profile, FRAME_HELD))
		kind = FRAME_HELD;
	return (struct frame){kind, id - first_id(profile, kind), PROFILE_NONE};
}
