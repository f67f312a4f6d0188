/* Puts conclusions into plain words. */
#ifndef QPROF_DUMP_ADVICE_H
#define QPROF_DUMP_ADVICE_H

#include "dump/analysis/analysis.h"

/* Fills in the title, the evidence and the hint. */
void advise_on_finding(const struct analysis *analysis, struct finding *finding);

/* The verdict. The caller frees it. */
char *advise_on_run(const struct analysis *analysis);

#endif
