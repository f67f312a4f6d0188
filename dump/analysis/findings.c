#include "dump/analysis/advice.h"
#include "dump/analysis/predict.h"
#include "dump/profile/library_calls.h"

#include <math.h>
#include <stdlib.h>

/* Anything smaller, or seen less often, is noise. */
#define SMALLEST_SPEEDUP 1.02
#define FEWEST_SNAPSHOTS 5

/* A lock is contended if it is waited for this long for each second that it is held. */
#define CONTENDED_SHARE 0.1

/* Of a finding's lost time. */
#define PEER_SHARE 0.33

struct grouping {
	const struct analysis *analysis;
	finding_list findings;
	int32_t *places; /* for each fault, its finding */
};

bool finding_is_quota(const struct finding *finding)
{
	return finding->fault.cause == CAUSE_NO_CPU && finding->fault.detail == DETAIL_QUOTA;
}

bool finding_is_among_peers(const struct finding *finding)
{
	return finding->sum.peer_ns > PEER_SHARE * finding->sum.lost_ns;
}

bool finding_has_blocked_root(const struct finding *finding)
{
	const double *reason_ns = finding->reason_ns;

	return reason_ns[REASON_SLEEP] + reason_ns[REASON_IO] + reason_ns[REASON_REQUEST] +
		       reason_ns[REASON_PAGE_FAULT] >
	       finding->evidence_ns / 2;
}

static void add_sum(struct fault_sum *sum, const struct fault_sum *part)
{
	if (sum->wall_ns == 0 || part->first_ns < sum->first_ns)
		sum->first_ns = part->first_ns;
	if (part->last_ns > sum->last_ns)
		sum->last_ns = part->last_ns;
	sum->lost_ns += part->lost_ns;
	sum->peer_ns += part->peer_ns;
	sum->late_ns += part->late_ns;
	sum->excess_ns += part->excess_ns;
	sum->saved_ns += part->saved_ns;
	sum->wall_ns += part->wall_ns;
}

static void group_faults(struct grouping *grouping)
{
	const struct intern *faults = &grouping->analysis->ledger.faults;
	int32_t *phases = serial_phases(grouping->analysis);
	struct intern keys = {0};

	for (int32_t id = 0; id < (int32_t)faults->count; id++) {
		struct fault fault = *(const struct fault *)intern_key(faults, id);
		bool added;

		if (fault.cause == CAUSE_SERIAL)
			fault.detail = phases[fault.detail];
		grouping->places[id] = intern_add(&keys, &fault, sizeof(fault), &added);
		if (added)
			VECTOR_PUSH(&grouping->findings,
				    {.fault = fault, .main_activity = PROFILE_NONE});
		add_sum(&grouping->findings.items[grouping->places[id]].sum,
			intern_value(faults, id));
	}
	intern_clear(&keys);
	free(phases);
}

static void add_root(struct finding *finding, const struct profile *profile, int32_t root,
		     double lost_ns)
{
	finding->evidence_ns += lost_ns;
	charges_add(&finding->culprits, profile, root, lost_ns);
	if (root == ROOT_HANDOFF)
		finding->handoff_ns += lost_ns;
	if (root < 0)
		return;
	finding->reason_ns[profile->activities.items[root].reason] += lost_ns;
	if (activity_forks_team(profile, &profile->activities.items[root]))
		finding->fork_ns += lost_ns;
	if (lost_ns > finding->main_activity_ns) {
		finding->main_activity = root;
		finding->main_activity_ns = lost_ns;
	}
}

static void gather_evidence(struct grouping *grouping)
{
	const struct ledger *ledger = &grouping->analysis->ledger;
	struct intern threads = INTERN_WITH(size_t);

	for (int32_t id = 0; id < (int32_t)ledger->by_activity.count; id++) {
		const struct evidence_key *key = intern_key(&ledger->by_activity, id);

		add_root(&grouping->findings.items[grouping->places[key->fault]],
			 grouping->analysis->profile, key->root,
			 *(double *)intern_value(&ledger->by_activity, id));
	}
	for (int32_t id = 0; id < (int32_t)ledger->by_thread.count; id++) {
		struct evidence_key key =
			*(const struct evidence_key *)intern_key(&ledger->by_thread, id);

		if (key.root < 0)
			continue;
		key.fault = grouping->places[key.fault];
		struct finding *finding = &grouping->findings.items[key.fault];
		size_t *place = intern_entry(&threads, &key, sizeof(key));

		if (!*place) {
			VECTOR_PUSH(&finding->threads, {key.root, 0});
			*place = finding->threads.count;
		}
		finding->threads.items[*place - 1].time_ns +=
			*(double *)intern_value(&ledger->by_thread, id);
	}
	intern_clear(&threads);
}

static void name_culprit(struct finding *finding, const struct profile *profile)
{
	charges_merge(&finding->culprits, profile);
	RANK_BY(&finding->threads, time_ns);
	finding->function = finding->location = PROFILE_NONE;
	if (finding->fault.cause == CAUSE_SERIAL)
		finding->function = finding->fault.detail;
	FOR_EACH (culprit, &finding->culprits) {
		if (culprit->function >= 0 &&
		    (finding->function < 0 || finding->function == culprit->function)) {
			finding->function = culprit->function;
			finding->location = culprit->location;
			return;
		}
	}
}

/* The contended lock that a finding's sleep or I/O is under, or none. */
static int32_t contended_lock_over(const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->profile;

	if ((finding->fault.cause != CAUSE_SLEEP && finding->fault.cause != CAUSE_IO) ||
	    finding->main_activity < 0)
		return PROFILE_NONE;
	FOR_EACH_HELD (held, profile, profile->activities.items[finding->main_activity].context) {
		const struct object_row *lock =
			&analysis->objects.rows[profile->contexts.items[held].index];

		if (lock->lost_ns > CONTENDED_SHARE * lock->held.time_ns)
			return lock->object;
	}
	return PROFILE_NONE;
}

static bool is_candidate(const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->profile;
	enum cause cause = finding->fault.cause;
	bool wants_more_work = cause == CAUSE_SERIAL || cause == CAUSE_TOO_FEW_THREADS ||
			       cause == CAUSE_STARVATION;
	double snapshots = (double)profile->sampler.snapshots *
			   share_of(finding->sum.wall_ns, (double)profile->run.wall_ns);

	if (profile->sampler.snapshots > 0 && snapshots < FEWEST_SNAPSHOTS)
		return false;
	if (finding->fault.object >= 0 && finding->fault.detail == DETAIL_STUCK)
		return false;
	if (wants_more_work && analysis_is_load_limited(analysis))
		return false;
	return finding->sum.lost_ns > 0;
}

static void finding_free(struct finding *finding)
{
	free(finding->title);
	free(finding->evidence);
	free(finding->hint);
	free(finding->culprits.items);
	free(finding->threads.items);
}

/*
 * The stages before and after a pipeline's slowest wait on different queues for the same reason,
 * and that stage runs alone once they have finished.
 */
static struct finding *same_bottleneck(finding_list *kept, const struct finding *finding)
{
	if ((finding->fault.cause != CAUSE_STARVATION && finding->fault.cause != CAUSE_SERIAL) ||
	    finding->function < 0)
		return NULL;
	FOR_EACH (other, kept)
		if (other->fault.cause == CAUSE_STARVATION &&
		    other->function == finding->function &&
		    (finding_is_among_peers(other) ||
		     other->threads.items[0].thread == finding->threads.items[0].thread))
			return other;
	return NULL;
}

/* A stage that starves others by its sleep or I/O is one finding, with the gain of ending that. */
static void merge_blocked_stages(finding_list *findings)
{
	FOR_EACH (stage, findings) {
		if (stage->fault.cause != CAUSE_STARVATION || !finding_has_blocked_root(stage))
			continue;
		FOR_EACH (wait, findings) {
			if ((wait->fault.cause != CAUSE_SLEEP && wait->fault.cause != CAUSE_IO) ||
			    wait->function != stage->function)
				continue;
			struct finding *kept =
				wait->sum.lost_ns > stage->sum.lost_ns ? wait : stage;
			struct finding *dropped = kept == wait ? stage : wait;

			kept->speedup = fmax(kept->speedup, dropped->speedup);
			kept->sum.lost_ns += dropped->sum.lost_ns;
			dropped->speedup = dropped->sum.lost_ns = 0;
		}
	}
}

/* Sleep or I/O under a contended lock is that lock's finding, which gives both gains. */
static void merge_blocked_holders(const struct analysis *analysis, finding_list *findings)
{
	FOR_EACH (wait, findings) {
		int32_t object = contended_lock_over(analysis, wait);

		if (object < 0)
			continue;
		FOR_EACH (lock, findings) {
			if (lock->fault.object != object || lock->speedup < SMALLEST_SPEEDUP)
				continue;
			if (lock->function == wait->function)
				lock->unblocked_speedup =
					fmax(lock->unblocked_speedup, wait->speedup);
			wait->sum.lost_ns = 0;
		}
		if (wait->sum.lost_ns == 0)
			wait->speedup = 0;
	}
}

static void keep_candidates(const struct analysis *analysis, finding_list *findings)
{
	finding_list kept = {findings->items, 0, findings->capacity};

	RANK_BY(findings, sum.wall_ns);
	FOR_EACH (finding, findings) {
		bool candidate = is_candidate(analysis, finding);
		struct finding *twin = candidate ? same_bottleneck(&kept, finding) : NULL;

		if (twin)
			add_sum(&twin->sum, &finding->sum);
		if (candidate && !twin)
			kept.items[kept.count++] = *finding;
		else
			finding_free(finding);
	}
	*findings = kept;
	RANK_BY(findings, sum.lost_ns);
}

finding_list findings_make(const struct analysis *analysis)
{
	struct grouping grouping = {
		.analysis = analysis,
		.places = xcalloc(analysis->ledger.faults.count, sizeof(*grouping.places)),
	};
	finding_list *findings = &grouping.findings;

	group_faults(&grouping);
	gather_evidence(&grouping);
	free(grouping.places);
	FOR_EACH (finding, findings)
		name_culprit(finding, analysis->profile);
	keep_candidates(analysis, findings);
	predict_findings(analysis, findings);
	merge_blocked_holders(analysis, findings);
	merge_blocked_stages(findings);
	RANK_BY(findings, speedup);
	while (findings->count > 0 &&
	       findings->items[findings->count - 1].speedup < SMALLEST_SPEEDUP)
		finding_free(&findings->items[--findings->count]);
	FOR_EACH (finding, findings)
		advise_on_finding(analysis, finding);
	return *findings;
}

void findings_free(finding_list *findings)
{
	FOR_EACH (finding, findings)
		finding_free(finding);
	free(findings->items);
}
