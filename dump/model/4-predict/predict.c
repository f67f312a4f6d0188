/*
 * A phase cannot end before its longest lane, before its busiest lock has served everyone, or
 * before the CPUs have done its work. Each phase is scaled by how an edit moves the largest of
 * these bounds.
 */
#include "dump/model/4-predict/predict.h"

#include "dump/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

#define BISECTIONS 40

struct entry_change {
	double factor;
	bool spread, parallel;
};

struct lane_time {
	double work_ns;  /* that could move to another lane */
	double other_ns; /* the rest, apart from waits at stations */
	double personal_ns;
};

struct gang_change {
	double growth; /* of its width */
	double evened;
	double cpu_ns;
	double kept; /* the share of its work that it has not done in earlier phases */
};

struct phase_demand {
	double followers; /* how many of them want a CPU, on average */
	double wait_cpu_ns[MAX_STATIONS];
};

/* The run with the edits made. */
struct scenario {
	const struct model_run *run;
	double cpus;
	struct entry_change *entries;
	double *lock_factors;
	struct lane_time *lanes;
	struct gang_change *gangs;
	struct phase_demand *phases;
};

static size_t count_locks(const struct profile *profile)
{
	return (size_t)lock_in_function(profile, (int32_t)profile->functions.count);
}

static double natural_growth(const struct scenario *scenario, int32_t crew)
{
	const struct model_run *run = scenario->run;

	return run->staffs[crew].grows
		       ? fmax(scenario->cpus / run->cpus, 1 / run->staffs[crew].width)
		       : 1;
}

static void apply_edit(struct scenario *scenario, const struct edit *edit)
{
	switch (edit->kind) {
	case EDIT_SCALE:
		scenario->entries[edit->target].factor *= edit->amount;
		break;
	case EDIT_SPREAD:
		scenario->entries[edit->target].spread = true;
		break;
	case EDIT_PARALLELIZE:
		scenario->entries[edit->target].parallel = true;
		break;
	case EDIT_EVEN:
		scenario->gangs[edit->target].evened =
			fmin(1, scenario->gangs[edit->target].evened + edit->amount);
		break;
	case EDIT_SCALE_LOCK:
		scenario->lock_factors[edit->target] *= edit->amount;
		break;
	case EDIT_ALLOW_CPUS:
		scenario->cpus = fmax(scenario->cpus, edit->amount);
		break;
	}
}

/*
 * A cache line, a lock, a queue and a process's map of its memory each serve one CPU at a time, so
 * more threads do not share out the time that is wasted on them. They do share out page faults.
 */
static bool is_wasted_in_turn(const struct model_run *run, const struct entry *entry)
{
	const struct waste *waste = waste_behind(run, entry);

	return waste && !run->staffs[entry->key.crew].succeeds &&
	       (waste->kind != WASTE_PAGING || waste->origin.form == FORM_MAPPINGS);
}

/* Of a crowd that finds one CPU unused, one is stalled. The rest would not be, given more CPUs. */
static double own_time_ns(const struct entry *entry)
{
	return entry->key.stance == STANCE_STALLED && entry->key.cause != CAUSE_BINDING
		       ? fmin(entry->time_ns, entry->cpu_ns)
		       : entry->time_ns;
}

static void add_entry(struct scenario *scenario, size_t index)
{
	const struct model_run *run = scenario->run;
	const struct entry *entry = &run->entries.items[index];
	const struct phase *phase = &run->phases.items[entry->key.phase];
	struct phase_demand *demand = &scenario->phases[entry->key.phase];
	struct gang_change *gang = &scenario->gangs[entry_gang(run, entry)];
	struct lane_time *lane = &scenario->lanes[entry->lane];
	bool locked_out = entry->key.stance == STANCE_LOCKED_OUT;
	int32_t station = locked_out ? station_of(phase, entry->key.lock) : PROFILE_NONE;
	double factor = scenario->entries[index].factor;
	double growth = natural_growth(scenario, entry->key.crew);

	if (locked_out)
		factor *= scenario->lock_factors[entry->key.lock];
	if (crew_follows(run, entry->key.crew) && entry_gang(run, entry) != phase->lead) {
		demand->followers += entry_is_work(run, entry) * entry->time_ns / phase->wall_ns;
		return;
	}
	if (station >= 0) {
		demand->wait_cpu_ns[station] += entry->cpu_ns * scenario->entries[index].factor;
		return;
	}
	gang->cpu_ns += entry->cpu_ns * factor;
	if (entry->key.stance >= STANCE_CROWDED)
		return;
	if (scenario->entries[index].parallel) {
		lane->personal_ns += entry->time_ns * factor / fmax(1, scenario->cpus);
		return;
	}
	if (scenario->entries[index].spread) {
		growth = fmax(growth, scenario->cpus / run->staffs[entry->key.crew].width);
		gang->growth = fmax(gang->growth, growth);
	} else if (entry->is_personal) {
		/* Once it is evened out, it is no longer one thread's. */
		lane->personal_ns += entry->time_ns * factor * (1 - gang->evened);
		factor *= gang->evened;
	} else if (entry->key.stance == STANCE_WAKING) {
		growth = 1;
	}
	if (is_wasted_in_turn(run, entry))
		growth = 1;
	*(entry->key.stance == STANCE_WORKING ? &lane->work_ns : &lane->other_ns) +=
		own_time_ns(entry) * factor / growth;
}

/* The hypervisor and other load take a share of a thread's time, so they take less of less work. */
static void scale_stalls_with_work(struct scenario *scenario)
{
	const struct model_run *run = scenario->run;
	struct {
		double work_ns, saved_ns;
	} *lanes = xcalloc(run->lanes.count, sizeof(*lanes));

	for (size_t i = 0; i < run->entries.count; i++) {
		const struct entry *entry = &run->entries.items[i];

		if (entry->key.stance != STANCE_WORKING)
			continue;
		lanes[entry->lane].work_ns += entry->time_ns;
		lanes[entry->lane].saved_ns += entry->time_ns * (1 - scenario->entries[i].factor);
	}
	for (size_t i = 0; i < run->entries.count; i++) {
		const struct entry *entry = &run->entries.items[i];

		if (entry->key.stance == STANCE_STALLED && entry->key.cause == CAUSE_NO_CPU)
			scenario->entries[i].factor *=
				1 - run->taken_share * share_of(lanes[entry->lane].saved_ns,
								lanes[entry->lane].work_ns);
	}
	free(lanes);
}

/* With no `edits` it is the recorded run. Any other is without qprof, as the user would time it. */
static struct scenario scenario_make(const struct model_run *run, double cpus,
				     const edit_list *edits)
{
	struct scenario scenario = {
		run,
		cpus,
		xcalloc(run->entries.count, sizeof(struct entry_change)),
		xcalloc(count_locks(run->profile), sizeof(double)),
		xcalloc(run->lanes.count, sizeof(struct lane_time)),
		xcalloc(run->gangs.count, sizeof(struct gang_change)),
		xcalloc(run->phases.count, sizeof(struct phase_demand)),
	};

	for (size_t i = 0; i < run->entries.count; i++)
		scenario.entries[i].factor =
			!edits || !entry_is_overhead(run, &run->entries.items[i]);
	for (size_t i = count_locks(run->profile); i-- > 0;)
		scenario.lock_factors[i] = 1;
	for (size_t i = 0; edits && i < edits->count; i++)
		apply_edit(&scenario, &edits->items[i]);
	scale_stalls_with_work(&scenario);
	for (size_t i = 0; i < run->gangs.count; i++) {
		scenario.gangs[i].growth = natural_growth(&scenario, run->gangs.items[i].crew);
		scenario.gangs[i].kept = 1;
	}
	for (size_t i = 0; i < run->entries.count; i++)
		add_entry(&scenario, i);
	return scenario;
}

static void scenario_free(struct scenario *scenario)
{
	free(scenario->entries);
	free(scenario->lock_factors);
	free(scenario->lanes);
	free(scenario->gangs);
	free(scenario->phases);
}

/*
 * An arrival finds the others at the lock for the share of the time that they spend there
 * (Schweitzer's approximation). `queueing` is 1 for random arrivals and 0 for threads that fall
 * into step. Waits beyond that, as when one hold stops everyone, are a multiple of it.
 */
struct queue_model {
	double occupied_ns, users, queueing, multiple;
};

static double queue_wait_ns(const struct queue_model *queue, double wall_ns)
{
	double found = queue->queueing * (1 - 1 / fmax(1, queue->users)) *
		       share_of(queue->occupied_ns, fmax(wall_ns, queue->occupied_ns));

	return queue->multiple * queue->occupied_ns * found / (1 - found);
}

static struct queue_model model_queue(const struct scenario *scenario, const struct phase *phase,
				      size_t place)
{
	const struct model_run *run = scenario->run;
	const struct station *station = &phase->stations.items[place];
	struct queue_model queue = {station->occupied_ns, station->users, USUAL_QUEUEING, 1};
	double visible_ns = FEWEST_SNAPSHOTS * run->survey.snapshot_ns;

	if (station->wait_ns > 0 || queue_wait_ns(&queue, phase->wall_ns) > visible_ns) {
		double found = station->wait_ns / (station->occupied_ns + station->wait_ns);

		queue.queueing = fmin(1, found * phase->wall_ns /
						 (station->occupied_ns * (1 - 1 / station->users)));
		queue.multiple = share_of(station->wait_ns, queue_wait_ns(&queue, phase->wall_ns));
	}
	FOR_EACH (hold, &station->holds) {
		const struct entry_change *change = &scenario->entries[hold->entry];

		queue.occupied_ns +=
			hold->time_ns *
			(change->factor / (change->parallel ? fmax(1, scenario->cpus) : 1) - 1);
	}
	queue.occupied_ns = fmax(0, queue.occupied_ns) * scenario->lock_factors[station->lock];
	queue.users = 0;
	FOR_EACH (gang, &phase->gangs)
		queue.users += run->gangs.items[*gang].users[place] * scenario->gangs[*gang].growth;
	return queue;
}

/* Its longest lane, given all the waiting at each station. */
static double gang_ns(const struct scenario *scenario, int32_t index, const double *waits_ns)
{
	const struct model_run *run = scenario->run;
	const struct gang *gang = &run->gangs.items[index];
	const struct phase *phase = &run->phases.items[gang->phase];
	const struct gang_change *change = &scenario->gangs[index];
	double width = run->staffs[gang->crew].width;
	/* Work that rises from the first thread to the last is more uneven among more of them. */
	double unevenness = width > 1 && change->growth > 1 && !run->staffs[gang->crew].succeeds
				    ? (1 - 1 / (width * change->growth)) / (1 - 1 / width)
				    : 1;
	double mean_work_ns = 0;
	double mean_other_ns = 0;
	double longest_ns = 0;
	double shared_ns = 0;
	double personal_ns = 0;

	FOR_EACH (lane, &gang->lanes) {
		mean_work_ns += scenario->lanes[*lane].work_ns / width;
		mean_other_ns += scenario->lanes[*lane].other_ns / width;
	}
	FOR_EACH (lane, &gang->lanes) {
		const struct lane_time *time = &scenario->lanes[*lane];
		double rest_ns = time->other_ns + time->personal_ns;
		double excess_ns = (time->work_ns - mean_work_ns) * (1 - change->evened);
		/* Once work goes to whoever is free, the others also make up for one's delays. */
		double relief_ns = (time->other_ns - mean_other_ns) * change->evened;

		for (size_t i = 0; i < phase->stations.count; i++)
			rest_ns += run->lanes.items[*lane].wait_shares[i] * waits_ns[i] /
				   change->growth;
		longest_ns = fmax(longest_ns, rest_ns - relief_ns + mean_work_ns +
						      excess_ns * (excess_ns > 0 ? unevenness : 1));
		shared_ns += rest_ns - time->personal_ns + time->work_ns;
		personal_ns = fmax(personal_ns, time->personal_ns);
	}
	if (!gang->shares_work)
		return longest_ns;
	double skew =
		index == phase->lead ? share_of(gang->longest_ns * width, gang->engaged_ns) : 1;

	return fmin(longest_ns,
		    personal_ns +
			    shared_ns / width * (1 + (fmax(1, skew) - 1) * (1 - change->evened)));
}

/* A phase in a scenario. */
struct bounds {
	const struct scenario *scenario;
	const struct phase *phase;
	struct queue_model queues[MAX_STATIONS];
	double waits_ns[MAX_STATIONS];
	double wall_ns, cpu_ns;
};

static double chain_ns(const struct bounds *bounds, int32_t index)
{
	const struct model_run *run = bounds->scenario->run;
	const struct gang *gang = &run->gangs.items[index];
	bool leads = index == bounds->phase->lead;
	double stretch = share_of(bounds->phase->wall_ns, gang->longest_ns);

	if (!leads && crew_follows(run, gang->crew))
		return 0;
	/* Some thread of the lead is engaged throughout, though it may not be the same one. */
	if (!leads || bounds->phase->is_saturated)
		stretch = fmin(1, stretch);
	return gang_ns(bounds->scenario, index, bounds->waits_ns) * stretch *
	       bounds->scenario->gangs[index].kept;
}

/* The largest bound, were the phase to last `wall_ns`. It falls as that rises. */
static double bound_ns(struct bounds *bounds, double wall_ns)
{
	const struct scenario *scenario = bounds->scenario;
	const struct phase *phase = bounds->phase;
	const struct phase_demand *demand = &scenario->phases[phase - scenario->run->phases.items];
	double longest_ns = 0;

	bounds->cpu_ns = 0;
	for (size_t i = 0; i < phase->stations.count; i++) {
		bounds->waits_ns[i] = queue_wait_ns(&bounds->queues[i], wall_ns);
		bounds->cpu_ns +=
			demand->wait_cpu_ns[i] *
			fmin(1, share_of(bounds->waits_ns[i], phase->stations.items[i].wait_ns));
		longest_ns = fmax(longest_ns, bounds->queues[i].occupied_ns);
	}
	FOR_EACH (gang, &phase->gangs) {
		longest_ns = fmax(longest_ns, chain_ns(bounds, *gang));
		bounds->cpu_ns += scenario->gangs[*gang].cpu_ns * scenario->gangs[*gang].kept;
	}
	bounds->cpu_ns += demand->followers * longest_ns;
	return fmax(longest_ns, bounds->cpu_ns / scenario->cpus);
}

static struct bounds solve_phase(const struct scenario *scenario, const struct phase *phase)
{
	struct bounds bounds = {.scenario = scenario, .phase = phase};

	for (size_t i = 0; i < phase->stations.count; i++)
		bounds.queues[i] = model_queue(scenario, phase, i);
	double high_ns = bound_ns(&bounds, 0);
	double low_ns = bound_ns(&bounds, high_ns);

	for (int step = 0; step < BISECTIONS && high_ns > low_ns * (1 + 1e-9); step++) {
		double middle_ns = sqrt(fmax(low_ns, 1) * high_ns);

		*(bound_ns(&bounds, middle_ns) > middle_ns ? &low_ns : &high_ns) = middle_ns;
	}
	bounds.wall_ns = high_ns;
	return bounds;
}

/* How far a crew has got ahead, and from when. */
struct head_start {
	double time_ns;
	int64_t since_ns;
};

/* A gang that never waited for others goes on to its later work once an edit leaves it time. */
static void gain_head_starts(struct head_start *starts, const struct bounds *recorded,
			     const struct bounds *edited)
{
	const struct scenario *scenario = edited->scenario;
	const struct model_run *run = scenario->run;
	const struct phase *phase = edited->phase;
	double spare_cpu_ns = fmax(0, scenario->cpus * edited->wall_ns - edited->cpu_ns);

	FOR_EACH (index, &phase->gangs) {
		const struct gang *gang = &run->gangs.items[*index];
		const struct staff *staff = &run->staffs[gang->crew];
		struct head_start *start = &starts[gang->crew];
		double threads = staff->width * scenario->gangs[*index].growth;
		double ahead_ns = edited->wall_ns - chain_ns(edited, *index) -
				  (recorded->wall_ns - chain_ns(recorded, *index));

		if (staff->creates || crew_follows(run, gang->crew) || ahead_ns <= 0 ||
		    gang->longest_ns < NEARLY_ALL * phase->wall_ns)
			continue;
		ahead_ns = fmin(ahead_ns, spare_cpu_ns / fmin(threads, scenario->cpus));
		spare_cpu_ns -= ahead_ns * fmin(threads, scenario->cpus);
		if (start->time_ns == 0 || phase->first_ns < start->since_ns)
			start->since_ns = phase->first_ns;
		start->time_ns += ahead_ns;
	}
}

/* Returns the phase's new length. */
static double use_head_start(struct scenario *scenario, struct head_start *starts,
			     const struct bounds *edited)
{
	const struct phase *phase = edited->phase;
	struct head_start *start = &starts[scenario->run->gangs.items[phase->lead].crew];
	double lead_ns = chain_ns(edited, phase->lead);

	if (start->time_ns <= 0 || phase->last_ns <= start->since_ns ||
	    lead_ns < NEARLY_ALL * edited->wall_ns)
		return edited->wall_ns;
	scenario->gangs[phase->lead].kept = fmax(0, 1 - share_of(start->time_ns, lead_ns));
	double wall_ns = solve_phase(scenario, phase).wall_ns;

	start->time_ns -= edited->wall_ns - wall_ns;
	return wall_ns;
}

/* The time for which the last of a crew's jobs go on, beyond an even share of them all. */
static double job_tail_ns(const struct staff *staff, double width)
{
	double typical_ns = share_of(staff->square_jobs_ns2, staff->work_ns);

	return fmax(staff->longest_job_ns - staff->work_ns / width,
		    (1 - 1 / width) * typical_ns / 2);
}

static double added_job_tail_ns(const struct scenario *scenario)
{
	const struct model_run *run = scenario->run;
	double longest_ns = 0;

	FOR_EACH (phase, &run->phases) {
		if (phase->lead < 0)
			continue;
		const struct staff *staff = &run->staffs[run->gangs.items[phase->lead].crew];
		double width = staff->width * scenario->gangs[phase->lead].growth;

		if (staff->succeeds)
			longest_ns = fmax(longest_ns, job_tail_ns(staff, width) -
							      job_tail_ns(staff, staff->width));
	}
	return longest_ns;
}

double predict(const struct model_run *run, double cpus, const edit_list *edits)
{
	struct scenario recorded = scenario_make(run, run->cpus, NULL);
	struct scenario edited = scenario_make(run, cpus, edits ? edits : &(edit_list){0});
	struct head_start *starts = xcalloc(run->crews.list.count, sizeof(*starts));
	VECTOR(struct solution {
		struct bounds edited;
		double recorded_ns;
	})
	solutions = {0};
	double wall_ns = run->survey.wall_ns + added_job_tail_ns(&edited);

	FOR_EACH (phase, &run->phases) {
		if (phase->lead < 0)
			continue;
		struct bounds before = solve_phase(&recorded, phase);
		struct bounds after = solve_phase(&edited, phase);

		gain_head_starts(starts, &before, &after);
		if (before.wall_ns > 0)
			VECTOR_PUSH(&solutions, {after, before.wall_ns});
	}
	FOR_EACH (solution, &solutions)
		wall_ns += solution->edited.phase->wall_ns *
			   (use_head_start(&edited, starts, &solution->edited) /
				    solution->recorded_ns -
			    1);
	free(solutions.items);
	free(starts);
	scenario_free(&recorded);
	scenario_free(&edited);
	return fmax(wall_ns, run->survey.wall_ns / HIGHEST_SPEEDUP);
}

struct gain gain_between(const struct model_run *run, double cpus, double before_ns,
			 double after_ns)
{
	double speedup = after_ns > 0 ? before_ns / after_ns : 1;
	double left = fmin(speedup, 1 / speedup);
	/* On more CPUs, a smaller part of the recorded run is what matters. */
	double snapshots =
		fmax(1, (double)run->survey.snapshots *
				fmin(1, share_of(fmax(before_ns, after_ns), run->survey.wall_ns)));
	double sampling = FOUR_IN_FIVE * sqrt((1 - left) / (left * snapshots));
	double model = (run->profile->version == 1 ? VERSION_1_ERROR : MODEL_ERROR) +
		       PROJECTION_ERROR * fabs(log2(cpus / run->cpus));
	double spread = exp(hypot(sampling, model * sqrt(fmin(1, (1 - left) / SIZEABLE))));

	return (struct gain){speedup, speedup >= 1 ? fmax(1, speedup / spread) : speedup / spread,
			     speedup * spread};
}

struct gain gain_roughly(struct gain gain)
{
	double left = 1 / gain.speedup;
	double error = ROUGH_ERROR * (1 - left);

	gain.low = fmin(gain.low, 1 / (left + error));
	gain.high = fmax(gain.high, 1 / fmax(left - error, MAJORITY * left));
	return gain;
}
