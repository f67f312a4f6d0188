/* The causes of lost time. */
#include "dump/analysis/claims.h"

static const struct {
	const char *name;
	int turn;
	const char *meaning;
} causes[] = {
#define CAUSE_ROW(enumerator, name, turn, meaning) {name, turn, meaning},
	CAUSES(CAUSE_ROW)
#undef CAUSE_ROW
};

const char *cause_name(enum cause cause)
{
	return causes[cause].name;
}

const char *cause_meaning(enum cause cause)
{
	return causes[cause].meaning;
}

int cause_turn(enum cause cause)
{
	return causes[cause].turn;
}

enum cause cause_in_kernel(const struct activity *activity)
{
	if (activity->state == STATE_READY)
		return CAUSE_COUNT;
	switch (activity->reason) {
	case REASON_SLEEP:
		return CAUSE_SLEEP;
	case REASON_IO:
	case REASON_PAGE_FAULT:
	case REASON_UNKNOWN:
		return CAUSE_IO;
	case REASON_HIDDEN_LOCK:
		return CAUSE_CONTENTION;
	case REASON_REQUEST:
	case REASON_STOPPED:
		return CAUSE_IDLE;
	default:
		return CAUSE_COUNT;
	}
}
