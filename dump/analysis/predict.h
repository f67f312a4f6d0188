/* Estimates how much faster a run would be after a change. */
#ifndef QPROF_DUMP_PREDICT_H
#define QPROF_DUMP_PREDICT_H

#include "dump/analysis/analysis.h"

#define HIGHEST_SPEEDUP 1000

double speedup_to(const struct analysis *analysis, double new_wall_ns);

/* Fills in each `speedup`. The findings come with the most lost time first. */
void predict_findings(const struct analysis *analysis, finding_list *findings);

/* The speed-up if all of `changes`, each "FUNCTION=FACTOR", were made; NAN with a problem. */
double predict_what_if(const struct analysis *analysis, const string_list *changes,
		       struct problem *problem);

#endif
