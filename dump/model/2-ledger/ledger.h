/* Splits the CPU time that was available into busy time and lost time, by cause. */
#ifndef QPROF_MODEL_LEDGER_H
#define QPROF_MODEL_LEDGER_H

#include "dump/model/1-run/run.h"

struct ledger {
	double capacity_ns, busy_ns, lost_ns[CAUSE_COUNT];
	double waste_ns;        /* the part of the lost time that kept CPUs occupied */
	double *object_lost_ns; /* for each object, by the selected threads */
};

struct ledger ledger_draw_up(const struct model_run *run);
void ledger_free(struct ledger *ledger);

/* Does the view select the thread at the root of the loss, or else its object? */
bool loss_is_selected(const struct model_run *run, const struct loss *loss);

#endif
