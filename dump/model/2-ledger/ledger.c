#include "dump/model/2-ledger/ledger.h"

#include <math.h>
#include <stdlib.h>

bool loss_is_selected(const struct model_run *run, const struct loss *loss)
{
	int32_t object = lock_object(run->profile, loss->key.subject);

	if (loss->key.cause == CAUSE_CONTENTION && object >= 0)
		return run->view->objects[object];
	return loss->key.root < 0 || entry_is_selected(run, &run->entries.items[loss->key.root]);
}

struct ledger ledger_draw_up(const struct model_run *run)
{
	struct ledger ledger = {
		.capacity_ns = run->busy_ns,
		.busy_ns = run->busy_ns - run->hooks_ns,
		.lost_ns[CAUSE_OVERHEAD] = run->hooks_ns,
		.object_lost_ns = xcalloc(run->profile->objects.count, sizeof(double)),
	};

	FOR_EACH (loss, &run->losses) {
		int32_t object = lock_object(run->profile, loss->key.subject);

		ledger.capacity_ns += loss->unused_ns;
		ledger.lost_ns[loss->key.cause] += loss->unused_ns;
		if (object >= 0 && loss->key.cause != CAUSE_UNEXPLAINED &&
		    loss_is_selected(run, loss))
			ledger.object_lost_ns[object] += loss->unused_ns;
	}
	FOR_EACH (entry, &run->entries) {
		const struct waste *waste = entry_waste(run, entry);

		if (!waste)
			continue;
		ledger.busy_ns -= entry->seen_ns;
		ledger.waste_ns += entry->seen_ns;
		ledger.lost_ns[cause_of_waste(waste->kind)] += entry->seen_ns;
		if (waste->object >= 0 && run->view->objects[waste->object])
			ledger.object_lost_ns[waste->object] += entry->seen_ns;
	}
	ledger.busy_ns = fmax(0, ledger.busy_ns);
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->object_lost_ns);
}
