/* What to fix, ranked by what it would gain. docs/findings.md describes the model. */
#ifndef QPROF_DUMP_FINDINGS_H
#define QPROF_DUMP_FINDINGS_H

#include "dump/analysis/ledger.h"
#include "dump/analysis/ranking.h"

struct analysis;

/* A smaller gain is listed, but does not spoil a clean bill of health. */
#define NOTABLE_SPEEDUP 1.05

/* Lost time, by the thread at the root of it. */
struct thread_charge {
	int32_t thread;
	double time_ns;
};

struct finding {
	struct fault fault;
	struct fault_sum sum;
	int32_t function, location; /* most to blame; or none */
	double speedup;
	double hidden_ns;         /* busy time that the fix would save as well */
	double unblocked_speedup; /* of a lock: were the sleep or I/O under it to go; else 0 */
	char *title, *evidence, *hint;

	/* Who was at the root of the lost time. All are shares of `evidence_ns`. */
	double evidence_ns;
	charge_list culprits;
	VECTOR(struct thread_charge) threads;
	double reason_ns[REASON_COUNT], handoff_ns;
	double fork_ns;        /* in starting and ending OpenMP regions */
	int32_t main_activity; /* the one with the most, or none */
	double main_activity_ns;
};

typedef VECTOR(struct finding) finding_list;

/* Needs the rest of the analysis, bar the warnings and the verdict. */
finding_list findings_make(const struct analysis *analysis);
void findings_free(finding_list *findings);

bool finding_is_quota(const struct finding *finding);

/* Do the threads that wait and the threads that they wait for take turns at the same code? */
bool finding_is_among_peers(const struct finding *finding);

/* Were the threads that others waited for mostly in a sleep or in I/O? */
bool finding_has_blocked_root(const struct finding *finding);

/* For each activity, the function that its serial time is reported under. The caller frees it. */
int32_t *serial_phases(const struct analysis *analysis);

#endif
