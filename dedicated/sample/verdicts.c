#include "dedicated/sample/verdicts.h"

#include "dedicated/sample/sharing.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* One conflict at the same moment could be an accident of timing. */
#define FEWEST_COLLISIONS 2
/* Two threads that pick among the same variables meet their own last choice half of the time. */
#define OWN_PER_COMMON 3
/*
 * Updates take about this long in each round even on a line of their own. A thread goes on past its
 * plain stores, and reads them back, while their line is away; so that may be all that they take.
 */
#define UPDATE_NS 2.0
/* Floating-point addition adds at least two cycles. */
#define FLOATING_UPDATE_NS 2.7
/* An atomic one takes about 18 cycles, or hides as much other work. */
#define ATOMIC_UPDATE_NS 6.0
/* A processor may work on for half this long beside a stalled atomic, so one this short may be
 * free. */
#define HIDEABLE_STALL_NS 30
#define FEWEST_PAIRS 8
/* Of two threads' sweeps, half of the samples are witnesses. */
#define SAMPLES_PER_WITNESS 5

/*
 * Threads that hand data to each other, and then work on it in their own caches, are on one line at
 * nearby moments but not at the same. Those that fight over it are as often at either.
 */
static bool is_fought_over(const struct sharing_evidence *evidence)
{
	const uint64_t allowance = 4;

	/* A stall that ends when the others stop needs no further proof. */
	if (evidence->late_samples >= FEWEST_COLLISIONS &&
	    evidence->late_weight > 2 * TELLING_WEIGHT * (double)evidence->late_samples)
		return true;
	/* The tick may catch only one of two stalls. But each thread's own bytes are no hand-over.
	 */
	if (evidence->common_writes * LOPSIDED < evidence->own_writes &&
	    evidence->concurrent * allowance >= MAX(2 * FEWEST_PAIRS, evidence->nearby))
		return true;
	return evidence->simultaneous >= FEWEST_COLLISIONS &&
	       evidence->simultaneous * 2 * NEARBY_MOMENTS * allowance >= evidence->nearby;
}

/* The writes decide: once they stay in their threads, those who read beside them are freed too. */
static enum waste_kind kind_of(const struct sharing_evidence *evidence)
{
	return evidence->common_writes * OWN_PER_COMMON > evidence->own_writes
		       ? WASTE_TRUE_SHARING
		       : WASTE_FALSE_SHARING;
}

/* How much of the stall is left when the other threads have stopped. See tick_bias.h. */
static double share_when_alone(const struct sharing_evidence *evidence)
{
	return pow((double)evidence->late_samples / evidence->late_weight, 2);
}

static struct sharing_verdict judge(const struct sharing_evidence *evidence)
{
	const uint64_t pairs_per_erratic = 4;
	const double without_pace = 0.5;

	/* No store is read back, so none hides its stall. */
	if (evidence->interleaved >= FEWEST_PAIRS &&
	    evidence->interleaved * SAMPLES_PER_WITNESS > evidence->samples)
		return (struct sharing_verdict){WASTE_FALSE_SHARING, 1, true, true};
	if (!is_fought_over(evidence))
		return (struct sharing_verdict){.kind = NOT_SHARED};

	bool has_pace = evidence->pairs >= FEWEST_PAIRS &&
			evidence->pairs > pairs_per_erratic * evidence->erratic_pairs;
	enum waste_kind kind = kind_of(evidence);
	double samples = (double)evidence->samples;
	double kept = without_pace * (double)evidence->plain_updates;
	bool is_plain = 2 * (evidence->plain_updates + evidence->plain_reads) > evidence->samples;
	double update_ns =
		2 * evidence->floating_updates > evidence->updates ? FLOATING_UPDATE_NS : UPDATE_NS;
	/* Plain updates overlap the rest of the round, so they add only what that leaves over. */
	double own_ns = is_plain ? update_ns * (double)evidence->rounds -
					   (double)(evidence->loop_ns - evidence->update_ns)
				 : ATOMIC_UPDATE_NS * (double)evidence->rounds;

	if (has_pace)
		kept = (double)evidence->updates *
		       MIN(1, MAX(0, own_ns) / (double)evidence->update_ns);
	else if (evidence->late_samples >= FEWEST_COLLISIONS &&
		 (is_plain || kind == WASTE_FALSE_SHARING))
		kept = (double)evidence->updates * share_when_alone(evidence);
	kept += without_pace * (double)evidence->plain_reads;
	return (struct sharing_verdict){
		kind, 1 - kept / samples,
		is_plain ||
			(has_pace && evidence->update_ns < HIDEABLE_STALL_NS * evidence->rounds),
		false};
}

struct sharing_verdict *sharing_judge(const struct facts *facts)
{
	int32_t count = (int32_t)facts->sharing_sites.count;
	struct sharing_evidence *sums = xcalloc((size_t)count, sizeof(*sums));
	struct sharing_verdict *verdicts = xcalloc((size_t)count, sizeof(*verdicts));

	for (int32_t site = 0; site < count; site++) {
		struct sharing_evidence *sum = &sums[sharing_first_partner(facts, site)];
		const struct sharing_evidence *own = evidence_at(facts, site);

		sum->simultaneous += own->simultaneous;
		sum->nearby += own->nearby;
		sum->concurrent += own->concurrent;
		sum->common_writes += own->common_writes;
		sum->own_writes += own->own_writes;
		sum->samples += own->samples;
		sum->interleaved += own->interleaved;
		sum->late_samples += own->late_samples;
		sum->late_weight += own->late_weight;
		sum->updates += own->updates;
		sum->plain_updates += own->plain_updates;
		sum->plain_reads += own->plain_reads;
		sum->floating_updates += own->floating_updates;
		sum->pairs += own->pairs;
		sum->rounds += own->rounds;
		sum->update_ns += own->update_ns;
		sum->loop_ns += own->loop_ns;
		sum->erratic_pairs += own->erratic_pairs;
	}
	for (int32_t site = 0; site < count; site++)
		verdicts[site] = judge(&sums[sharing_first_partner(facts, site)]);
	free(sums);
	return verdicts;
}
