/* Losses that the ledger counts as busy time, and that only the CPUs' own figures show. */
#ifndef QPROF_DUMP_CPU_FINDINGS_H
#define QPROF_DUMP_CPU_FINDINGS_H

#include "dump/analysis/analysis.h"

/* Adds threads on sibling hyperthreads and CPUs lost to interrupts, and ranks the findings again.
 */
void cpu_findings_add(struct analysis *analysis);

#endif
