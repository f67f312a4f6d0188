/* What part each crew plays in the run, and which of its waits are part of its work. */
#ifndef QPROF_MODEL_ROLES_H
#define QPROF_MODEL_ROLES_H

#include "dump/model/1-run/crews.h"

struct role_in_run {
	double working_ns;
	bool is_major;    /* it does more than a slight share of the work */
	bool dozes;       /* its sleeps only pass the time until others are done */
	bool follows;     /* it goes on until others are done, so shortening it gains nothing */
	bool takes_turns; /* its threads wait for each other as they would at a lock */
};

struct roles {
	struct role_in_run *of_crew;
	bool *in_midst; /* for each activity: is it a wait for the outside in the midst of work? */
	int32_t *waits_in; /* for each activity: its innermost function that no idle wait shares */
};

struct roles roles_assign(const struct survey *survey, const struct crews *crews);
void roles_free(struct roles *roles);

/* The crew of the first thread that the sample waits for, or none. */
int32_t awaited_crew(const struct crews *crews, const struct cursor *cursor,
		     const struct sample *sample);

#endif
