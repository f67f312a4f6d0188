/*
 * Divides the snapshots into phases, which follow each other: the run is as long as their sum. A
 * phase has one set of crews at work, and one of them, its lead, is engaged throughout. So crews
 * that alternate are phases of their own, however short their turns, and crews that overlap share
 * one.
 */
#ifndef QPROF_MODEL_PHASES_H
#define QPROF_MODEL_PHASES_H

#include "dump/model/1-run/stances.h"
#include "lib/common/intern.h"

struct phase_outline {
	int32_t lead;        /* a crew, or none if no thread is engaged */
	bool awaits_outside; /* with no lead: some thread does */
	double wall_ns, oversubscribed_ns;
};

struct division {
	VECTOR(struct phase_outline) phases;
	int32_t *phase_of;     /* for each snapshot of the view */
	int32_t *critical;     /* likewise: the lead's thread that is the last to finish, or none */
	struct intern engaged; /* for a phase and a crew, how long it is engaged there */
};

struct division division_make(const struct survey *survey, const struct crews *crews,
			      const struct roles *roles, const struct load *load);
void division_free(struct division *division);

#endif
