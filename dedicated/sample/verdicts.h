/* Judges the evidence on shared cache lines: are they fought over, how, and at what cost? */
#ifndef QPROF_SAMPLE_VERDICTS_H
#define QPROF_SAMPLE_VERDICTS_H

#include "dedicated/sample/facts.h"

#define NOT_SHARED WASTE_KIND_COUNT

struct sharing_verdict {
	enum waste_kind kind;
	double share;  /* of its samples' time, what a line of their own would save */
	bool is_rough; /* most are plain or brief, so the processor may hide more */
	bool is_interleaved;
};

/* For each site, the verdict on it and its partners. The caller frees them. */
struct sharing_verdict *sharing_judge(const struct facts *facts);

#endif
