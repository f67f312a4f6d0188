#include "dump/model/causes.h"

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

enum cause cause_of_waste(enum waste_kind kind)
{
	static const enum cause by_kind[] = {
		[WASTE_FALSE_SHARING] = CAUSE_FALSE_SHARING,
		[WASTE_TRUE_SHARING] = CAUSE_TRUE_SHARING,
		[WASTE_CONTENTION] = CAUSE_CONTENTION,
		[WASTE_GRANULARITY] = CAUSE_GRANULARITY,
		[WASTE_PAGING] = CAUSE_PAGING,
	};

	return by_kind[kind];
}
