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
