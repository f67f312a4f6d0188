#include "dump/analysis/ranking.h"
#include "dump/model/2-ledger/ledger.h"
#include "dump/model/3-suspects/inquest.h"

#include <math.h>
#include <stdlib.h>

struct suspect *suspect_for(struct inquest *inquest, enum cause cause, enum remedy remedy,
			    int32_t object, int32_t place)
{
	int32_t key[] = {cause, remedy, object, place};
	bool added;
	int32_t id = intern_add(&inquest->keys, key, sizeof(key), &added);

	if (added)
		VECTOR_PUSH(&inquest->suspects, {cause, remedy, object, .location = PROFILE_NONE,
						 .function = PROFILE_NONE, .launcher = PROFILE_NONE,
						 .waste = PROFILE_NONE});
	return &inquest->suspects.items[id];
}

void suspect_take(struct inquest *inquest, struct suspect *suspect, const struct entry *entry,
		  enum edit_kind kind, double amount)
{
	suspect_take_with_clue(inquest, suspect, entry, kind, amount, entry->seen_ns);
}

void suspect_take_with_clue(struct inquest *inquest, struct suspect *suspect,
			    const struct entry *entry, enum edit_kind kind, double amount,
			    double clue_ns)
{
	const struct model_run *run = inquest->run;
	int32_t index = (int32_t)(entry - run->entries.items);

	VECTOR_PUSH(&suspect->edits, {kind, index, amount});
	VECTOR_PUSH(&suspect->clues, {index, clue_ns});
	suspect->wall_ns +=
		entry->seen_ns / (entry->is_personal ? 1 : run->staffs[entry->key.crew].width);
	if (!inquest->owners[index])
		inquest->owners[index] = 1 + (int32_t)(suspect - inquest->suspects.items);
}

static bool is_lack_of_threads(enum cause cause)
{
	return cause == CAUSE_SERIAL || cause == CAUSE_TOO_FEW_THREADS;
}

static int32_t entry_process(const struct model_run *run, const struct entry *entry)
{
	return run->profile->threads.items[entry->key.thread].process;
}

/* Another process's inner queue fills up behind a pipe, and says nothing of the slow stage. */
static bool is_queue_of_stage(const struct model_run *run, const struct suspect *suspect)
{
	int32_t process = entry_process(run, &run->entries.items[suspect->clues.items[0].root]);

	FOR_EACH (entry, &run->entries)
		if (entry_activity(run, entry)->object == suspect->object &&
		    entry_process(run, entry) == process)
			return true;
	return false;
}

/* Locks and barriers have taken their own losses. A stage is named by the queue with the most. */
static void charge_losses(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	struct intern queues = INTERN_WITH(double);
	double *longest_ns = xcalloc(inquest->suspects.count, sizeof(*longest_ns));

	FOR_EACH (loss, &run->losses) {
		int32_t owner = loss->key.root < 0 ? 0 : inquest->owners[loss->key.root];

		if (!owner)
			continue;
		struct suspect *suspect = &inquest->suspects.items[owner - 1];

		if (loss->key.cause == CAUSE_CONTENTION) {
			/* Those that it locks out would have nothing to do anyway. */
			suspect->lost_ns += suspect->cause == CAUSE_SERIAL ? loss->unused_ns : 0;
			continue;
		}
		bool spreads = suspect->edits.items[0].kind == EDIT_SPREAD ||
			       suspect->edits.items[0].kind == EDIT_PARALLELIZE;

		if (spreads ? is_lack_of_threads(loss->key.cause) ||
				      loss->key.cause == CAUSE_STARVATION
			    : loss->key.cause == suspect->cause)
			suspect->lost_ns += loss->unused_ns;
		if (!spreads || suspect->cause != CAUSE_STARVATION ||
		    loss->key.cause != CAUSE_STARVATION)
			continue;
		double *wait_ns = intern_entry(&queues, (int32_t[]){owner, loss->key.subject},
					       2 * sizeof(int32_t));

		*wait_ns += loss->wait_ns;
		if (*wait_ns > longest_ns[owner - 1]) {
			longest_ns[owner - 1] = *wait_ns;
			suspect->object = loss->key.subject;
		}
	}
	FOR_EACH (suspect, &inquest->suspects)
		if (longest_ns[suspect - inquest->suspects.items] > 0 &&
		    !is_queue_of_stage(run, suspect))
			suspect->object = PROFILE_NONE;
	free(longest_ns);
	intern_clear(&queues);
}

static void suspect_free(struct suspect *suspect)
{
	free(suspect->edits.items);
	free(suspect->unblocking.items);
	free(suspect->clues.items);
}

suspect_list suspects_find(const struct model_run *run)
{
	struct inquest inquest = {run, .owners = xcalloc(run->entries.count, sizeof(int32_t))};
	suspect_list *suspects = &inquest.suspects;
	/* The series of a long run has fewer snapshots than were taken. */
	double snapshot_ns = run->profile->sampler.snapshots > 0
				     ? fmin(run->survey.snapshot_ns,
					    (double)run->profile->run.wall_ns /
						    (double)run->profile->sampler.snapshots)
				     : 0;

	suspect_waits(&inquest);
	if (!run_is_load_limited(run))
		suspect_too_few_threads(&inquest);
	suspect_turns(&inquest);
	suspect_waste(&inquest);
	suspect_hardware(&inquest);
	suspect_allowance(&inquest);
	charge_losses(&inquest);
	RANK_BY(suspects, wall_ns);
	while (suspects->count > MAX_SUSPECTS ||
	       (suspects->count > 0 && suspects->items[suspects->count - 1].wall_ns <=
					       (FEWEST_SNAPSHOTS - 1) * snapshot_ns))
		suspect_free(&suspects->items[--suspects->count]);
	intern_clear(&inquest.keys);
	free(inquest.owners);
	return *suspects;
}

void suspects_free(suspect_list *suspects)
{
	FOR_EACH (suspect, suspects)
		suspect_free(suspect);
	free(suspects->items);
}
