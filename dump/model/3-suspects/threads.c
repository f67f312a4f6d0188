/* Suspects among the work: that which more threads could share. */
#include "dump/analysis/ranking.h"
#include "dump/model/3-suspects/inquest.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Of the two halves of a phase together. */
struct outline {
	double wall_ns;
	double starved_ns; /* by the lead, in crews that work beside it */
	double early_ns;   /* in the lead */
	double personal_ns;
	double locked_out_ns, vacant_ns; /* unused CPU time */
	bool locks_out_work;             /* a crew with work to do waits for a lock */
	int limits; /* crews that would take about as long as the phase by themselves */
};

struct part {
	double work_ns, starved_ns;
	int64_t last_ns;
	bool leads, limits;
};

struct search {
	struct inquest *inquest;
	const struct model_run *run;
	struct outline *outlines;
	struct intern parts; /* of a crew in an outline */
	struct tenure {
		double alone_ns, feeding_ns; /* as the lead */
		int64_t works_until_ns;
		int32_t launcher, creator;
		index_list serial; /* entries */
	} * tenures;
};

static struct part *part_of(struct search *search, int32_t phase, int32_t crew)
{
	return intern_entry(&search->parts, (int32_t[]){phase / 2, crew}, 2 * sizeof(int32_t));
}

static int64_t end_of(const struct model_run *run, const struct entry *entry)
{
	return MIN(entry->last_ns, run->phases.items[entry->key.phase].last_ns);
}

static void measure_parts(struct search *search)
{
	const struct model_run *run = search->run;

	for (size_t i = 0; i < run->phases.count; i++)
		search->outlines[i / 2].wall_ns += run->phases.items[i].wall_ns;
	FOR_EACH (entry, &run->entries) {
		struct part *part = part_of(search, entry->key.phase, entry->key.crew);

		part->leads |= entry_gang(run, entry) == run->phases.items[entry->key.phase].lead;
		search->outlines[entry->key.phase / 2].personal_ns +=
			entry->is_personal ? entry->seen_ns : 0;
		part->last_ns = MAX(part->last_ns, end_of(run, entry));
		part->work_ns += entry_is_work(run, entry) ? entry->seen_ns : 0;
		part->starved_ns += entry->key.stance == STANCE_STARVED ? entry->seen_ns : 0;
	}
	FOR_EACH (loss, &run->losses) {
		struct outline *outline = &search->outlines[loss->key.phase / 2];

		if (loss->key.cause == CAUSE_IMBALANCE)
			outline->early_ns += loss->wait_ns;
		else if (loss->key.cause == CAUSE_CONTENTION)
			outline->locked_out_ns += loss->unused_ns;
		else if (loss->key.cause == CAUSE_SERIAL ||
			 loss->key.cause == CAUSE_TOO_FEW_THREADS)
			outline->vacant_ns += loss->unused_ns;
	}
	for (int32_t id = 0; id < (int32_t)search->parts.count; id++) {
		const int32_t *key = intern_key(&search->parts, id);
		struct part *part = intern_value(&search->parts, id);
		struct outline *outline = &search->outlines[key[0]];
		double each_ns = part->work_ns / run->staffs[key[1]].width;
		struct tenure *tenure = &search->tenures[key[1]];

		if (part->work_ns > SLIGHT * run->survey.wall_ns &&
		    part->last_ns > tenure->works_until_ns)
			tenure->works_until_ns = part->last_ns;
		part->limits =
			each_ns >= NEARLY_ALL * outline->wall_ns && !crew_follows(run, key[1]);
		outline->limits += part->limits;
		if (part->work_ns >=
		    SLIGHT * outline->wall_ns * fmin(run->cpus, run->staffs[key[1]].width))
			outline->starved_ns += part->starved_ns;
	}
}

static bool starves_others(const struct outline *outline)
{
	return outline->starved_ns > SIZEABLE * outline->wall_ns;
}

static int32_t common_ancestor(const struct profile *profile, int32_t one, int32_t other)
{
	while (one != other && one >= 0 && other >= 0) {
		int32_t *later = one > other ? &one : &other;

		*later = profile->processes.items[*later].parent;
	}
	return one == other ? one : 0;
}

/* The process that all of the crew's descend from, or none if they are threads of one. */
static int32_t find_launcher(const struct profile *profile, const struct crew *crew)
{
	const struct thread *first = &profile->threads.items[crew->members.items[0]];

	if (first->process < 0 || first->tid != profile->processes.items[first->process].pid)
		return PROFILE_NONE;
	int32_t launcher = profile->processes.items[first->process].parent;

	FOR_EACH (member, &crew->members)
		launcher =
			common_ancestor(profile, launcher, profile->threads.items[*member].process);
	return launcher;
}

/* The line of the program that started the entry's thread, or none. */
static int32_t find_creator(const struct model_run *run, const struct entry *entry)
{
	const struct context *contexts = run->profile->contexts.items;
	int32_t group = run->profile->threads.items[entry->key.thread].group;

	for (int32_t at = entry_activity(run, entry)->context; at >= 0; at = contexts[at].parent)
		if (contexts[at].kind == FRAME_THREAD && contexts[at].parent >= 0)
			return contexts[contexts[at].parent].culprit;
	return group < 0 ? PROFILE_NONE : run->profile->groups.items[group].creator;
}

static void measure_tenures(struct search *search)
{
	const struct model_run *run = search->run;

	for (size_t crew = 0; crew < run->crews.list.count; crew++) {
		search->tenures[crew].creator = PROFILE_NONE;
		if (run->staffs[crew].succeeds)
			search->tenures[crew].launcher =
				find_launcher(run->profile, &run->crews.list.items[crew]);
	}
	FOR_EACH (entry, &run->entries) {
		struct tenure *tenure = &search->tenures[entry->key.crew];
		bool feeds = starves_others(&search->outlines[entry->key.phase / 2]);

		if (entry_is_work(run, entry) &&
		    part_of(search, entry->key.phase, entry->key.crew)->leads)
			*(feeds ? &tenure->feeding_ns : &tenure->alone_ns) += entry->seen_ns;
		if (entry->key.stance == STANCE_LOCKED_OUT &&
		    tenure->works_until_ns >= end_of(run, entry) &&
		    !part_of(search, entry->key.phase, entry->key.crew)->leads)
			search->outlines[entry->key.phase / 2].locks_out_work = true;
		if (run->staffs[entry->key.crew].succeeds && tenure->creator < 0)
			tenure->creator = find_creator(run, entry);
	}
}

static void suspect_jobs(struct search *search, const struct entry *entry)
{
	const struct tenure *tenure = &search->tenures[entry->key.crew];
	int32_t function = location_function(search->run->profile, tenure->creator);
	/* The steps of one job are crews apart, of which the widest says how many jobs there are.
	 */
	struct suspect *suspect =
		suspect_for(search->inquest, CAUSE_SERIAL, REMEDY_MORE_JOBS, PROFILE_NONE,
			    tenure->launcher >= 0 ? -2 - tenure->launcher : function);

	if (search->run->staffs[entry->key.crew].width > 1)
		suspect->cause = CAUSE_TOO_FEW_THREADS;
	suspect->launcher = tenure->launcher;
	if (tenure->launcher < 0) {
		suspect->location = tenure->creator;
		suspect->function = function;
	}
	suspect_take(search->inquest, suspect, entry, EDIT_SPREAD, 0);
}

/* Work that peers wait for is an imbalance, and work that keeps others from theirs is a lock's. */
static bool is_anothers_fault(const struct model_run *run, const struct outline *outline,
			      const struct entry *entry)
{
	int32_t context = entry_activity(run, entry)->context;

	if (entry->is_personal && outline->early_ns > MAJORITY * outline->personal_ns)
		return true;
	bool holds = (context >= 0 && run->profile->contexts.items[context].held >= 0) ||
		     entry->blocking_ns > MAJORITY * entry->seen_ns;

	return holds && outline->locks_out_work && outline->locked_out_ns > outline->vacant_ns;
}

/* Larger pieces are the fix for that, and not more threads to hand them out. */
static bool hands_out_work(const struct model_run *run, const struct entry *entry)
{
	const struct waste *waste = waste_behind(run, entry);

	return waste && waste->kind == WASTE_GRANULARITY;
}

static void suspect_work(struct search *search, const struct entry *entry)
{
	const struct model_run *run = search->run;
	int32_t crew = entry->key.crew;
	struct tenure *tenure = &search->tenures[crew];
	const struct outline *outline = &search->outlines[entry->key.phase / 2];
	const struct part *part = part_of(search, entry->key.phase, crew);
	bool is_team = run->crews.list.items[crew].region >= 0;
	enum cause cause = run->staffs[crew].width > 1 ? CAUSE_TOO_FEW_THREADS : CAUSE_SERIAL;
	enum remedy remedy = REMEDY_WIDER_POOL;

	if (is_anothers_fault(run, outline, entry))
		return;
	if (is_team && !entry->is_personal) {
		crew = PROFILE_NONE;
	} else if (part->limits && outline->limits > 1) {
		cause = CAUSE_TOO_FEW_THREADS;
		remedy = REMEDY_WIDER_STAGES;
		crew = PROFILE_NONE;
	} else if (!part->leads || starves_others(outline) ||
		   tenure->feeding_ns > tenure->alone_ns) {
		cause = CAUSE_STARVATION;
		remedy = REMEDY_USUAL;
	} else if (cause == CAUSE_SERIAL || entry->is_personal) {
		VECTOR_PUSH(&tenure->serial, (int32_t)(entry - run->entries.items));
		return;
	}
	suspect_take(search->inquest,
		     suspect_for(search->inquest, cause, remedy, PROFILE_NONE, crew), entry,
		     EDIT_SPREAD, 0);
}

/* For each function, the work under it in the whole run. The caller frees it. */
static double *measure_functions(const struct model_run *run)
{
	double *function_ns = xcalloc(run->profile->functions.count, sizeof(*function_ns));
	struct path_sums sums = path_sums_new(&run->survey.paths);

	FOR_EACH (entry, &run->entries)
		if (entry_is_work(run, entry))
			path_sums_add(&sums, entry_path(run, entry), entry->seen_ns);
	FOR_EACH (path, &sums.touched)
		function_ns[run->survey.paths.nodes.items[*path].function] += sums.time_ns[*path];
	path_sums_free(&sums);
	return function_ns;
}

void suspect_too_few_threads(struct inquest *inquest)
{
	const struct model_run *run = inquest->run;
	struct search search = {
		inquest, run, xcalloc(run->phases.count / 2, sizeof(struct outline)),
		INTERN_WITH(struct part), xcalloc(run->crews.list.count, sizeof(struct tenure))};
	double *function_ns = measure_functions(run);

	measure_parts(&search);
	measure_tenures(&search);
	FOR_EACH (entry, &run->entries) {
		if (!entry_is_selected(run, entry) || crew_follows(run, entry->key.crew))
			continue;
		if (run->staffs[entry->key.crew].succeeds && is_engaged(entry->key.stance))
			suspect_jobs(&search, entry);
		else if (entry_is_work(run, entry) && !hands_out_work(run, entry))
			suspect_work(&search, entry);
	}
	for (int32_t crew = 0; crew < (int32_t)run->crews.list.count; crew++) {
		if (search.tenures[crew].serial.count > 0)
			suspect_serial_code(inquest, crew, &search.tenures[crew].serial,
					    function_ns);
		free(search.tenures[crew].serial.items);
	}
	free(function_ns);
	free(search.outlines);
	free(search.tenures);
	intern_clear(&search.parts);
}
