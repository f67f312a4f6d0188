/*
 * Names serial phases. A phase spread over many small functions, or over helpers that parallel code
 * uses too, is best named by the caller that they share.
 */
#include "dump/analysis/analysis.h"
#include "dump/analysis/words.h"

#include <stdlib.h>
#include <string.h>

/* A phase has at least this share of all serial time... */
#define PHASE_SHARE 0.15

/* ...and at least this share of its function's time is serial. */
#define SERIAL_PURITY 0.7

#define NEARLY_ALL 0.95

struct naming {
	const struct analysis *analysis;
	int32_t *phases;
	charge_list serial; /* `function` holds an activity */
	double serial_ns;
	bool *pure;       /* for each function */
	double *share_ns; /* for each function, serial time that it could be given */
};

static void list_serial_activities(struct naming *naming)
{
	const struct intern *faults = &naming->analysis->ledger.faults;

	naming->serial.count = 0;
	naming->serial_ns = 0;
	for (int32_t id = 0; id < (int32_t)faults->count; id++) {
		const struct fault *fault = intern_key(faults, id);
		const struct fault_sum *sum = intern_value(faults, id);

		if (fault->cause != CAUSE_SERIAL)
			continue;
		VECTOR_PUSH(&naming->serial, {fault->detail, PROFILE_NONE, sum->wall_ns});
		naming->serial_ns += sum->wall_ns;
	}
}

static bool names_a_phase(const struct naming *naming, int32_t function)
{
	return function >= 0 && naming->pure[function] &&
	       naming->share_ns[function] >= PHASE_SHARE * naming->serial_ns;
}

static bool is_named(const struct naming *naming, int32_t function)
{
	return has_symbol(function_name(naming->analysis->profile, function));
}

/* An inner function says more, unless it has no symbol: then only its share counts. */
static bool is_better_name(const struct naming *naming, int32_t inner, int32_t outer)
{
	if (outer < 0 || is_named(naming, inner))
		return true;
	return !is_named(naming, outer) &&
	       naming->share_ns[inner] >= NEARLY_ALL * naming->share_ns[outer];
}

/* The function that best names a phase, or none. */
static int32_t phase_on_stack(const struct naming *naming, const struct stack *stack)
{
	int32_t phase = PROFILE_NONE;

	for (size_t i = stack->first_own; i < stack->frames.count; i++) {
		struct frame frame = stack->frames.items[i];

		if (frame.kind == FRAME_CODE && names_a_phase(naming, frame.index) &&
		    is_better_name(naming, frame.index, phase))
			phase = frame.index;
	}
	return phase;
}

static void clear_shares(struct naming *naming)
{
	for (size_t i = 0; i < naming->analysis->profile->functions.count; i++)
		naming->share_ns[i] = 0;
}

static void share_among_phases(struct naming *naming)
{
	clear_shares(naming);
	FOR_EACH (entry, &naming->serial)
		if (naming->phases[entry->function] >= 0)
			naming->share_ns[naming->phases[entry->function]] += entry->time_ns;
}

/* Leaves in the list the activities whose own function is not a phase. */
static void name_by_own_function(struct naming *naming)
{
	size_t kept = 0;

	share_among_phases(naming);
	FOR_EACH (entry, &naming->serial)
		if (!names_a_phase(naming, naming->phases[entry->function]) ||
		    !is_named(naming, naming->phases[entry->function]))
			naming->serial.items[kept++] = *entry;
	naming->serial.count = kept;
	clear_shares(naming);
}

static void name_by_caller(struct naming *naming)
{
	const struct profile *profile = naming->analysis->profile;
	const void **visitors = xcalloc(profile->functions.count, sizeof(*visitors));
	struct stack stack = {0};

	FOR_EACH (entry, &naming->serial) {
		stack_of_activity(&stack, profile, &profile->activities.items[entry->function]);
		FOR_EACH (frame, &stack.frames) {
			if (frame->kind != FRAME_CODE || frame->index < 0 ||
			    visitors[frame->index] == entry)
				continue;
			visitors[frame->index] = entry;
			naming->share_ns[frame->index] += entry->time_ns;
		}
	}
	FOR_EACH (entry, &naming->serial) {
		stack_of_activity(&stack, profile, &profile->activities.items[entry->function]);
		int32_t phase = phase_on_stack(naming, &stack);

		if (phase >= 0)
			naming->phases[entry->function] = phase;
	}
	free(stack.frames.items);
	free(visitors);
}

/* The outermost phase on the stack, or none. A thread's start function would say too little. */
static int32_t enclosing_phase(const struct naming *naming, const struct stack *stack)
{
	bool started = false;

	for (size_t i = stack->first_own; i < stack->frames.count; i++) {
		struct frame frame = stack->frames.items[i];

		if (frame.kind != FRAME_CODE ||
		    !function_is_programs(naming->analysis->profile, frame.index))
			continue;
		if (started && names_a_phase(naming, frame.index))
			return frame.index;
		started = true;
	}
	return PROFILE_NONE;
}

/* A phase that runs inside another is fixed with it. */
static void fold_inner_phases(struct naming *naming)
{
	const struct profile *profile = naming->analysis->profile;
	struct stack stack = {0};

	list_serial_activities(naming);
	share_among_phases(naming);
	FOR_EACH (entry, &naming->serial) {
		stack_of_activity(&stack, profile, &profile->activities.items[entry->function]);
		int32_t phase = enclosing_phase(naming, &stack);

		if (phase >= 0)
			naming->phases[entry->function] = phase;
	}
	free(stack.frames.items);
}

/* The function that handed this activity's own to a library, as to qsort; or none. */
static int32_t callback_owner(const struct profile *profile, const struct stack *stack)
{
	int32_t owner = PROFILE_NONE;
	int32_t previous = PROFILE_NONE;
	bool in_library = false;
	int depth = 0;

	for (size_t i = stack->first_own; i < stack->frames.count; i++) {
		struct frame frame = stack->frames.items[i];

		if (frame.kind != FRAME_CODE || frame.index < 0)
			continue;
		const struct function *function = &profile->functions.items[frame.index];

		if (!function_is_programs(profile, frame.index)) {
			/* Templates such as std::function are compiled into the program. */
			in_library |= previous >= 0 && function->role == ROLE_SYSTEM &&
				      !strstr(function->name, "::");
			continue;
		}
		/* A thread's start function would say too little. */
		owner = in_library && depth > 1 && function->role == ROLE_PROGRAM ? previous
										  : PROFILE_NONE;
		previous = frame.index;
		in_library = false;
		depth++;
	}
	return owner;
}

/* A callback cannot be parallelized; the call that runs it can. */
static void name_callbacks_by_owner(struct naming *naming)
{
	const struct profile *profile = naming->analysis->profile;
	struct stack stack = {0};

	FOR_EACH (entry, &naming->serial) {
		stack_of_activity(&stack, profile, &profile->activities.items[entry->function]);
		int32_t owner = callback_owner(profile, &stack);

		if (owner >= 0 && naming->pure[owner] && is_named(naming, owner))
			naming->phases[entry->function] = owner;
	}
	free(stack.frames.items);
}

int32_t *serial_phases(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	struct naming naming = {
		.analysis = analysis,
		.phases = xcalloc(profile->activities.count, sizeof(*naming.phases)),
		.pure = xcalloc(profile->functions.count, sizeof(*naming.pure)),
		.share_ns = xcalloc(profile->functions.count, sizeof(*naming.share_ns)),
	};

	for (size_t i = 0; i < profile->activities.count; i++)
		naming.phases[i] = location_function(
			profile, activity_culprit(profile, &profile->activities.items[i]));
	FOR_EACH (row, &analysis->functions)
		if (function_is_programs(profile, row->function))
			naming.pure[row->function] = row->total.level_ns[LEVEL_SERIAL] >=
						     SERIAL_PURITY * row->total.normalized_ns;
	list_serial_activities(&naming);
	name_callbacks_by_owner(&naming);
	name_by_own_function(&naming);
	name_by_caller(&naming);
	fold_inner_phases(&naming);
	free(naming.serial.items);
	free(naming.pure);
	free(naming.share_ns);
	return naming.phases;
}
