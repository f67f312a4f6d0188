/* What to fix, ranked by what it would gain. */
#ifndef QPROF_MODEL_FINDINGS_H
#define QPROF_MODEL_FINDINGS_H

#include "dump/analysis/ranking.h"
#include "dump/model/3-suspects/suspects.h"
#include "dump/model/4-predict/predict.h"

struct analysis;

struct finding {
	const struct suspect *suspect;
	int32_t function, location; /* the place to change; or none */
	int32_t process;            /* likewise, where there are several */
	struct gain gain;
	char *title, *evidence, *hint;
};

typedef VECTOR(struct finding) finding_list;

/* As they would be on that many CPUs. Needs the analysis's tables and suspects. */
finding_list findings_make(const struct analysis *analysis, double cpus);
void findings_free(finding_list *findings);

/* Its loss is measured against CPUs that the program did not have, so is no share of the ledger. */
bool finding_adds_cpus(const struct finding *finding);

#endif
