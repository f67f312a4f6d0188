/*
 * Memory that a process gives back to the kernel and faults in again. Touching memory for the first
 * time is work, so only a process that has touched far more than it ever had at once wastes any.
 */
#include "dump/analysis/ranking.h"
#include "dump/model/0-recognize/inspection.h"

#include <math.h>
#include <stdlib.h>

#define RELEASES "munmap|madvise|brk|sbrk|mremap"
#define MAPPINGS "mmap|mmap64|mprotect"
#define TRIMS "brk|sbrk|systrim|heap_trim|shrink_heap|malloc_trim"
#define FREES "free|cfree|realloc|_int_free*|munmap_chunk|operator delete*"

#define SMALLEST_PAGE_BYTES 4096

struct pager {
	double system_ns, call_ns, release_ns, candidate_ns;
	double churn;       /* the share of its faults that are repeats; 0 if that is no habit */
	double fault_share; /* of the candidates' time */
};

struct search {
	struct inspection *inspection;
	struct profile *profile;
	struct pager *pagers; /* for each process */
	enum call {
		CALL_NONE,
		CALL_MAPS,
		CALL_RELEASES,
	} * calls;         /* for each activity */
	double *wasted_ns; /* likewise */
	bool marks_faults; /* or else they are spread over all the work */
};

static bool is_candidate(const struct search *search, int32_t index)
{
	const struct activity *activity = activity_at(search->inspection, index);

	return !search->calls[index] && activity->state == STATE_BUSY &&
	       (activity->may_fault || !search->marks_faults);
}

static void add_times(struct search *search, int32_t index)
{
	const struct thread *thread = &search->profile->threads.items[index];
	struct pager *pager = &search->pagers[thread->process];

	pager->system_ns += (double)thread->system_ns;
	FOR_EACH (habit, &search->inspection->survey.lives[index].habits) {
		if (!is_unclaimed_run(search->inspection, habit->activity))
			continue;
		pager->call_ns += search->calls[habit->activity] ? habit->time_ns : 0;
		pager->release_ns +=
			search->calls[habit->activity] == CALL_RELEASES ? habit->time_ns : 0;
		pager->candidate_ns += is_candidate(search, habit->activity) ? habit->time_ns : 0;
	}
}

/* The kernel's totals set the size, and the samples the shares within it. */
static void judge(const struct process *process, struct pager *pager)
{
	double churn = 1 - share_of((double)process->peak_bytes, (double)process->touched_bytes);
	double fault_ns =
		fmin(pager->system_ns - pager->call_ns,
		     (double)process->touched_bytes / SMALLEST_PAGE_BYTES * PAGE_FAULT_NS);

	if (process->touched_bytes == 0 || churn < MAJORITY || pager->release_ns == 0)
		return;
	pager->churn = churn;
	pager->fault_share = fmin(1, share_of(fmax(0, fault_ns), pager->candidate_ns));
}

/* A fault that sleeps, and not for the disk, waits for the lock that mapping and unmapping hold. */
static void add_waste(struct search *search, int32_t index)
{
	int32_t owner = search->profile->threads.items[index].process;
	const struct process *process = &search->profile->processes.items[owner];
	const struct pager *pager = &search->pagers[owner];
	bool reads_disk = (double)process->major_faults > SLIGHT / 2 * (double)process->faults;

	FOR_EACH (habit, &search->inspection->survey.lives[index].habits) {
		int32_t like = search->inspection->survey.likes[habit->activity];
		const struct activity *activity = activity_at(search->inspection, like);
		double share = is_candidate(search, habit->activity) ? pager->fault_share : 0;

		if (activity->reason == REASON_PAGE_FAULT)
			share = search->calls[like] || !reads_disk;
		else if (activity->reason == REASON_NONE && search->calls[habit->activity])
			share = 1;
		search->wasted_ns[habit->activity] += pager->churn * share * habit->time_ns;
	}
}

static enum waste_form form_of(const struct inspection *inspection, int32_t index)
{
	bool frees = find_call(inspection, index, FREES) >= 0;

	if (find_call(inspection, index, "madvise") >= 0)
		return frees ? FORM_TRIMMED_HEAP : FORM_PURGES;
	if (find_call(inspection, index, TRIMS) >= 0)
		return FORM_TRIMMED_HEAP;
	return frees ? FORM_LARGE_BLOCKS : FORM_MAPPINGS;
}

/* A small helper that was inlined says less than the function which it is part of. */
static int32_t calling_line(const struct profile *profile, const struct activity *activity)
{
	for (int32_t at = activity->context;
	     at >= 0 && profile->contexts.items[at].kind != FRAME_THREAD;
	     at = profile->contexts.items[at].parent)
		if (function_is_programs(profile, frame_function(profile, at)) &&
		    !profile->locations.items[profile->contexts.items[at].index].inlined)
			return profile->contexts.items[at].index;
	return PROFILE_NONE;
}

/* A release is often a function's last call, and then the function is no longer on the stack. */
static struct waste_origin find_origin(const struct search *search)
{
	const struct inspection *inspection = search->inspection;
	tally_list forms = {0};
	tally_list lines[CALL_RELEASES + 1] = {0};
	struct waste_origin origin = {0};

	FOR_EACH_ACTIVITY (index, inspection) {
		if (!search->calls[index] || search->wasted_ns[index] == 0)
			continue;
		tally_add(&lines[search->calls[index]],
			  calling_line(search->profile, activity_at(inspection, index)),
			  search->wasted_ns[index]);
		if (search->calls[index] == CALL_RELEASES &&
		    activity_runs(activity_at(inspection, index)))
			tally_add(&forms, form_of(inspection, index), search->wasted_ns[index]);
	}
	int32_t form = tally_close(&forms);
	int32_t maps_at = tally_close(&lines[CALL_MAPS]);

	origin.form = form < 0 ? FORM_UNKNOWN : (enum waste_form)form;
	origin.location = tally_close(&lines[CALL_RELEASES]);
	if (maps_at >= 0 && (form == FORM_MAPPINGS || form == FORM_LARGE_BLOCKS))
		origin.location = maps_at;
	for (size_t i = 0; i < search->profile->processes.count; i++)
		origin.count += search->pagers[i].churn *
				(double)search->profile->processes.items[i].faults;
	return origin;
}

static void claim_activities(struct search *search)
{
	struct waste_origin origin = find_origin(search);

	if (!origin.form)
		return;
	int32_t waste = profile_add_waste(
		search->profile,
		(struct waste){WASTE_PAGING, "paging", .object = PROFILE_NONE,
			       .function = location_function(search->profile, origin.location),
			       .origin = origin});

	FOR_EACH_ACTIVITY (index, search->inspection) {
		double share =
			share_of(search->wasted_ns[index], search->inspection->time_ns[index]);

		if (share > 0)
			claim(search->inspection, index, waste, share);
	}
}

void recognize_paging(struct inspection *inspection)
{
	struct profile *profile = inspection->profile;
	struct search search = {
		inspection,
		profile,
		xcalloc(profile->processes.count, sizeof(struct pager)),
		xcalloc(profile->activities.count, sizeof(enum call)),
		xcalloc(profile->activities.count, sizeof(double)),
		false,
	};

	FOR_EACH_ACTIVITY (index, inspection) {
		search.marks_faults |= activity_at(inspection, index)->may_fault;
		if (find_call(inspection, index, RELEASES) >= 0)
			search.calls[index] = CALL_RELEASES;
		else if (find_call(inspection, index, MAPPINGS) >= 0)
			search.calls[index] = CALL_MAPS;
	}
	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++)
		if (profile->threads.items[thread].process >= 0)
			add_times(&search, thread);
	for (size_t i = 0; i < profile->processes.count; i++)
		judge(&profile->processes.items[i], &search.pagers[i]);
	for (int32_t thread = 0; thread < (int32_t)profile->threads.count; thread++)
		if (profile->threads.items[thread].process >= 0)
			add_waste(&search, thread);
	claim_activities(&search);
	free(search.pagers);
	free(search.calls);
	free(search.wasted_ns);
}
