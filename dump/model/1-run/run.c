#include "dump/model/1-run/run.h"

#include "dump/analysis/ranking.h"
#include "lib/common/intern.h"

#include <math.h>
#include <stdlib.h>

/* Pools are commonly given a thread for each CPU, one fewer or more, or twice as many. */
static bool is_sized_to(double width, double cpus)
{
	return width > 1 && (fabs(width - cpus) <= (cpus > 2) || width == 2 * cpus);
}

/* Snapshots seldom catch two brief threads at once, but each busy creator has one under way. */
static double count_creators_at_once(const struct model_run *run, const struct crew *crew)
{
	struct intern started = INTERN_WITH(double);
	double creators = 0;
	double width = 0;

	FOR_EACH (member, &crew->members) {
		const struct thread *thread = &run->profile->threads.items[*member];

		if (thread->creator < 0)
			continue;
		double *count = intern_entry(&started, &thread->creator, sizeof(thread->creator));
		bool was_busy = *count >= MANY_PIECES;

		*count += fmax(1, (double)thread->count);
		creators += !was_busy && *count >= MANY_PIECES;
		width = fmax(width, run->staffs[run->crews.of_thread[thread->creator]].width);
	}
	intern_clear(&started);
	return fmin(creators, width);
}

static void describe_staff(const struct model_run *run, const struct crew *crew,
			   struct staff *staff)
{
	const struct profile *profile = run->profile;
	bool are_processes = crew->members.count > 0;
	double jobs = 0;

	FOR_EACH (member, &crew->members) {
		const struct thread *thread = &profile->threads.items[*member];
		double count = fmax(1, (double)thread->count);
		double job_ns = run->survey.lives[*member].seen_ns / count;

		are_processes &= thread->process >= 0 &&
				 thread->tid == profile->processes.items[thread->process].pid;
		jobs += count;
		staff->work_ns += count * job_ns;
		staff->square_jobs_ns2 += count * job_ns * job_ns;
		staff->longest_job_ns = fmax(staff->longest_job_ns, job_ns);
	}
	if (!are_processes && staff->work_ns < jobs * BRIEF_THREAD_NS)
		staff->width = fmax(staff->width, count_creators_at_once(run, crew));
	staff->grows = is_sized_to(staff->width, (double)profile->machine.allowed.count) ||
		       is_sized_to(staff->width, ceil(run->cpus));
	/* Threads that are started in teams are shares of a step, and not jobs. */
	staff->succeeds = are_processes ? jobs >= 2 * staff->width : staff->width == 1 && jobs > 2;
}

/* A thread that is kept from a lock leaves work to others only if the work comes in many pieces. */
static void note_few_turns(struct model_run *run)
{
	double *turns = xcalloc(run->profile->objects.count, sizeof(*turns));
	double *waits_ns = xcalloc(run->gangs.count, sizeof(*waits_ns));

	FOR_EACH_EXACT_STAGE (stage, run->view)
		FOR_EACH (site, &stage->sites)
			turns[site->object] += (double)site->acquisitions;
	FOR_EACH (entry, &run->entries) {
		int32_t object = lock_object(run->profile, entry->key.lock);
		int32_t gang = entry_gang(run, entry);

		if (object < 0 || turns[object] == 0 ||
		    turns[object] >= MANY_TURNS * run->staffs[entry->key.crew].width)
			continue;
		waits_ns[gang] += entry->time_ns;
		if (waits_ns[gang] > SLIGHT * run->gangs.items[gang].engaged_ns)
			run->gangs.items[gang].shares_work = false;
	}
	free(waits_ns);
	free(turns);
}

/* Lanes that end together have shared the work out as it came, and so do those that others feed. */
static void describe_gangs(struct model_run *run)
{
	double *fed_ns = xcalloc(run->gangs.count, sizeof(*fed_ns)); /* less waits for peers */

	FOR_EACH (entry, &run->entries)
		if (is_engaged(entry->key.stance))
			run->lanes.items[entry->lane].engaged_ns += entry->time_ns;
		else
			fed_ns[entry_gang(run, entry)] += entry->key.stance == STANCE_EARLY
								  ? -entry->seen_ns
								  : entry->seen_ns;
	FOR_EACH (lane, &run->lanes) {
		struct gang *gang = &run->gangs.items[lane->gang];

		gang->engaged_ns += lane->engaged_ns;
		gang->longest_ns = fmax(gang->longest_ns, lane->engaged_ns);
	}
	FOR_EACH (gang, &run->gangs)
		gang->shares_work = fed_ns[gang - run->gangs.items] > 0 ||
				    gang->engaged_ns >= NEARLY_ALL * run->staffs[gang->crew].width *
								gang->longest_ns;
	note_few_turns(run);
	free(fed_ns);
}

enum {
	CRITICAL_LANE = -1,
	ALL_THREADS = -2
};

/* The work under a place in a crew's phase: that of one thread, of the critical lane, or of all. */
static double *work_under(struct intern *sums, const struct entry *entry, int32_t place,
			  int32_t whose)
{
	int32_t key[] = {entry->key.phase / 2, entry->key.crew, place, whose};

	return intern_entry(sums, key, sizeof(key));
}

/* Where lanes end about together, work is personal only if the others are seen to wait as long. */
static bool is_personal_under(const struct model_run *run, struct intern *sums,
			      const struct entry *entry, int32_t place, double early_ns)
{
	double all_ns = *work_under(sums, entry, place, ALL_THREADS);
	double own_ns = *work_under(sums, entry, place, entry->key.thread);

	return all_ns >= FEWEST_SNAPSHOTS * run->survey.snapshot_ns &&
	       fmax(own_ns, *work_under(sums, entry, place, CRITICAL_LANE)) >=
		       NEARLY_ALL * all_ns &&
	       (!run->gangs.items[entry_gang(run, entry)].shares_work ||
		(all_ns > SLIGHT * run->survey.wall_ns && early_ns > MAJORITY * all_ns));
}

static void add_work(struct intern *sums, const struct entry *entry, int32_t place)
{
	*work_under(sums, entry, place, ALL_THREADS) += entry->seen_ns;
	*work_under(sums, entry, place, entry->key.thread) += entry->seen_ns;
	/* Whoever holds a lock is the one that the others wait for, but only by turns. */
	if (entry->key.slot == 0)
		*work_under(sums, entry, place, CRITICAL_LANE) +=
			entry->seen_ns - entry->blocking_ns;
}

/* Only a team's first thread need have the region's callers, so its code is told by function. */
static index_list places_of(const struct model_run *run, const struct entry *entry,
			    index_list places)
{
	int32_t region = run->crews.list.items[entry->key.crew].region;

	places.count = 0;
	VECTOR_PUSH(&places, PROFILE_NONE);
	FOR_EACH_CALLER (caller, &run->survey.paths, entry_path(run, entry)) {
		int32_t function = run->survey.paths.nodes.items[caller].function;

		if (function == region)
			break;
		VECTOR_PUSH(&places, region < 0 ? caller : function);
	}
	return places;
}

static bool may_be_personal(const struct model_run *run, const struct entry *entry)
{
	const struct staff *staff = &run->staffs[entry->key.crew];

	return entry_is_work(run, entry) && staff->width > 1 && !staff->succeeds;
}

/* A call that only one thread makes is personal with all its callees, however thinly it spreads. */
static void find_personal_work(struct model_run *run)
{
	struct intern sums = INTERN_WITH(double);
	index_list places = {0};
	double *early_ns = xcalloc(run->gangs.count, sizeof(*early_ns));

	FOR_EACH (entry, &run->entries) {
		if (entry->key.stance == STANCE_EARLY)
			early_ns[entry_gang(run, entry)] += entry->seen_ns;
		if (!may_be_personal(run, entry))
			continue;
		places = places_of(run, entry, places);
		FOR_EACH (place, &places)
			add_work(&sums, entry, *place);
	}
	FOR_EACH (entry, &run->entries) {
		double waited_ns = early_ns[entry_gang(run, entry)];

		if (!may_be_personal(run, entry))
			continue;
		places = places_of(run, entry, places);
		FOR_EACH (place, &places)
			entry->is_personal =
				entry->is_personal ||
				is_personal_under(run, &sums, entry, *place, waited_ns);
	}
	free(places.items);
	free(early_ns);
	intern_clear(&sums);
}

void run_build(struct model_run *run, const struct view *view)
{
	*run = (struct model_run){view, view->profile, usable_cpus(view->profile),
				  .survey = survey_take(view)};
	run->crews = crews_form(&run->survey);
	run->roles = roles_assign(&run->survey, &run->crews);
	run->staffs = xcalloc(run->crews.list.count, sizeof(*run->staffs));
	load_measure(&run->load, view);
	run_record_time(run);
	for (size_t i = 0; i < run->crews.list.count; i++)
		describe_staff(run, &run->crews.list.items[i], &run->staffs[i]);
	FOR_EACH (thread, &view->profile->threads)
		run->staffs[run->crews.of_thread[thread->creator < 0 ? 0 : thread->creator]]
			.creates = true;
	run_reconcile(run);
	run_weigh_cores(run);
	describe_gangs(run);
	find_personal_work(run);
	run_find_stations(run);
}

void run_free(struct model_run *run)
{
	FOR_EACH (phase, &run->phases) {
		FOR_EACH (station, &phase->stations)
			free(station->holds.items);
		free(phase->stations.items);
		free(phase->gangs.items);
	}
	FOR_EACH (gang, &run->gangs)
		free(gang->lanes.items);
	free(run->phases.items);
	free(run->gangs.items);
	free(run->lanes.items);
	free(run->entries.items);
	free(run->losses.items);
	free(run->staffs);
	load_free(&run->load);
	roles_free(&run->roles);
	crews_free(&run->crews);
	survey_free(&run->survey);
}

double run_requests_ns(const struct model_run *run)
{
	double time_ns = 0;

	FOR_EACH (phase, &run->phases)
		time_ns += phase->awaits_outside ? phase->wall_ns : 0;
	return time_ns;
}

bool run_is_load_limited(const struct model_run *run)
{
	return run_requests_ns(run) > LOAD_LIMITED_SHARE * run->survey.wall_ns;
}
