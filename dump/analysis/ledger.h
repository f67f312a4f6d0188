/* Splits the CPU time that was available into busy time and lost time, by cause and by fault. */
#ifndef QPROF_DUMP_LEDGER_H
#define QPROF_DUMP_LEDGER_H

#include "dump/analysis/claims.h"

/* A value of ledger.faults, whose keys are struct fault. */
struct fault_sum {
	double lost_ns;
	double peer_ns;    /* of lost_ns, what was lost among peers */
	double saved_ns;   /* wall time, were each snapshot's claimants to run */
	double late_ns;    /* of lost_ns, what its woken threads lost in waiting for a CPU */
	double chained_ns; /* of lost_ns, what was lost by threads queued behind its waiters */
	double excess_ns;  /* what the snapshots saw beyond the exact wait; not in lost_ns */
	double wall_ns;    /* during which it had claims */
	int64_t first_ns, last_ns;
	double claimants; /* in the current snapshot */
};

/* A key of ledger.by_activity and ledger.by_thread, whose values are lost times, as doubles. */
struct evidence_key {
	int32_t fault;
	int32_t root; /* an activity or a thread; or an enum no_thread */
};

struct ledger {
	double capacity_ns, busy_ns, lost_ns[CAUSE_COUNT];
	double hooks_ns;         /* the part of the overhead that ran in the program's threads */
	double requests_ns;      /* wall time with nothing to do but wait for the outside */
	double serial_wall_ns;   /* wall time with one thread at work and none kept from it */
	double longest_stall_ns; /* for which the quota stopped every thread */
	double ready_ns;         /* lost to `no_cpu` as the snapshots have it */
	double unconfirmed_ns; /* of that, time during which, by the kernel's totals, threads ran */
	struct load load;
	struct corrections corrections;
	struct intern faults, by_activity, by_thread;
};

void ledger_draw_up(struct ledger *ledger, const struct view *view, const struct weights *weights);
void ledger_free(struct ledger *ledger);

#endif
