#include "dump/analysis/advice.h"

#include "dump/analysis/words.h"

#include <math.h>
#include <string.h>

/* Holds and waits this short cost about as much to hand over as they last. */
#define SHORT_NS 20e3

/* A share of the evidence that makes one explanation the main one. */
#define MAJORITY 0.5

#define WELL_USED_SHARE 0.85

/* A finding with the phrases that most advice needs. */
struct brief {
	const struct analysis *analysis;
	const struct profile *profile;
	const struct finding *finding;
	const struct object_row *row; /* or NULL */
	struct phrase object, culprit;
	const char *function;
	struct word culprit_share;
};

struct advice {
	struct phrase title, evidence, hint;
};

static double evidence_share(const struct brief *brief, double part_ns)
{
	return share_of(part_ns, brief->finding->evidence_ns);
}

static double blocked_root_share(const struct brief *brief)
{
	const double *reason_ns = brief->finding->reason_ns;

	return evidence_share(brief, reason_ns[REASON_SLEEP] + reason_ns[REASON_IO] +
					     reason_ns[REASON_REQUEST] +
					     reason_ns[REASON_PAGE_FAULT]);
}

static const char *blocked_root_doing(const struct brief *brief)
{
	return evidence_share(brief, brief->finding->reason_ns[REASON_SLEEP]) >
			       blocked_root_share(brief) / 2
		       ? "sleep"
		       : "I/O";
}

static bool waits_are_short(const struct brief *brief)
{
	return brief->row->contended > 0 && brief->row->wait_ns / brief->row->contended < SHORT_NS;
}

/* The group that most of the threads at the root belong to, preferring a pool to its creator. */
static const struct thread_row *main_group(const struct brief *brief)
{
	const struct thread *threads = brief->profile->threads.items;
	const struct thread_row *best = NULL;
	double best_ns = 0;

	FOR_EACH (group, &brief->analysis->groups) {
		int32_t index = threads[group->thread].group;
		bool created = index >= 0 && (brief->profile->groups.items[index].creator >= 0 ||
					      brief->profile->groups.items[index].openmp);
		double time_ns = 0;

		FOR_EACH (charge, &brief->finding->threads)
			if (charge->thread == group->thread ||
			    (index >= 0 && threads[charge->thread].group == index))
				time_ns += created ? 4 * charge->time_ns : charge->time_ns;
		if (time_ns > best_ns) {
			best = group;
			best_ns = time_ns;
		}
	}
	return best;
}

static const struct group *group_of(const struct brief *brief, const struct thread_row *row)
{
	int32_t index = row ? brief->profile->threads.items[row->thread].group : PROFILE_NONE;

	return index < 0 ? NULL : &brief->profile->groups.items[index];
}

static bool pool_is_openmp(const struct brief *brief)
{
	const struct group *group = group_of(brief, main_group(brief));

	return group && group->openmp;
}

static struct phrase say_pool(const struct brief *brief)
{
	const struct thread_row *row = main_group(brief);
	const struct group *group = group_of(brief, row);

	if (!row)
		return say("The threads are unknown");
	struct phrase pool = say("%s has %s", row->name, say_amount(row->count, "thread").text);

	if (!group || group->creator < 0)
		return pool;
	return say("%s, created in %s", pool.text,
		   say_location(brief->profile, group->creator).text);
}

/* " (OMP_NUM_THREADS=8)" for the variables whose names have one of these parts, or nothing. */
static struct phrase say_settings(const struct profile *profile, const char *const *parts)
{
	struct phrase list = {""};

	FOR_EACH (setting, &profile->run.environment)
		for (const char *const *part = parts; *part; part++)
			if (strstr(setting->name, *part))
				list = say("%s%s%s=%s", list.text, *list.text ? ", " : "",
					   setting->name, setting->value);
	return *list.text ? say(" (%s)", list.text) : list;
}

static struct phrase say_thread_settings(const struct profile *profile)
{
	return say_settings(profile, (const char *const[]){"_NUM_THREADS", "THREAD_LIMIT", NULL});
}

static struct phrase hint_for_lock(const struct brief *brief)
{
	const struct object_row *row = brief->row;
	const struct object *lock = &brief->profile->objects.items[row->object];
	double hot_share = row->instances.count > 0
				   ? share_of(row->instances.items[0].wait_ns, row->wait_ns)
				   : 0;
	double hold_ns = row->held.time_ns / row->acquisitions;

	if (blocked_root_share(brief) > MAJORITY)
		return say("release the lock before the %s in %s.", blocked_root_doing(brief),
			   brief->function);
	if (lock->instances > 2 && hot_share > MAJORITY)
		return say("spread the load on %s, which has %s of the waiting among %s: more "
			   "shards would not help.",
			   row->instances.items[0].name, say_percent(hot_share).text,
			   say_amount((double)lock->instances, "instance").text);
	if (hold_ns < SHORT_NS || evidence_share(brief, brief->finding->handoff_ns) > MAJORITY)
		return say("take it less often (%s, of about %s each): batch the updates, keep "
			   "them per thread, or use %s.",
			   say_amount(row->acquisitions, "hold").text, say_time(hold_ns).text,
			   lock->kind == KIND_OMP_CRITICAL || lock->kind == KIND_OMP_ATOMIC
				   ? "a reduction"
				   : "atomics");
	if (lock->kind == KIND_RWLOCK)
		return say("shorten the hold in %s: prepare the change outside the lock, or let "
			   "readers use a copy.",
			   brief->function);
	return say("move the work in %s out of the critical section, or split the lock.",
		   brief->function);
}

static struct advice advise_on_contention(const struct brief *brief)
{
	if (!brief->row)
		return (struct advice){
			say("%s waits for a lock inside a library", brief->culprit.text),
			say("No wrapper saw it; malloc and stdio have such locks."),
			say("allocate or print less often there, or give each thread its own "
			    "buffer."),
		};
	bool shared = brief->profile->objects.items[brief->row->object].kind == KIND_RWLOCK;
	double handoff = evidence_share(brief, brief->finding->handoff_ns);
	struct phrase evidence = {""};

	if (brief->finding->function >= 0)
		evidence = say("Held by %s for %s of the waiting. ", brief->culprit.text,
			       brief->culprit_share.text);
	if (handoff > MAJORITY / 2)
		evidence = say("%sHanding it over takes %s. ", evidence.text,
			       say_percent(handoff).text);
	if (*evidence.text)
		evidence.text[strlen(evidence.text) - 1] = '\0';
	return (struct advice){
		say(shared ? "%s keeps readers and writers waiting"
			   : "%s lets one thread run at a time",
		    brief->object.text),
		evidence,
		hint_for_lock(brief),
	};
}

static struct advice advise_on_imbalance(const struct brief *brief)
{
	const struct finding *finding = brief->finding;
	bool openmp = brief->profile->objects.items[brief->row->object].kind == KIND_OMP_BARRIER;
	double slowest = finding->threads.count > 0
				 ? evidence_share(brief, finding->threads.items[0].time_ns)
				 : 0;
	struct advice advice = {
		say("threads wait for stragglers at %s", brief->object.text),
		say("They wait for %s, %s of the time.", brief->culprit.text,
		    brief->culprit_share.text),
		say("%s.", openmp ? "use schedule(dynamic) or more, smaller tasks, so that early "
				    "threads take on more"
				  : "hand out smaller pieces of work from a shared counter"),
	};

	if (blocked_root_share(brief) > MAJORITY) {
		advice.hint = say("move the %s in %s out of the phase that the others wait for.",
				  blocked_root_doing(brief), brief->function);
	} else if (waits_are_short(brief) ||
		   evidence_share(brief, finding->handoff_ns) > MAJORITY) {
		advice.hint =
			say("meet less often (%s): give each phase more work, or merge phases.",
			    say_amount(brief->row->acquisitions, "arrival").text);
	} else if (slowest > 0.75) {
		advice.evidence =
			say("%s Thread %s is last for %s of it.", advice.evidence.text,
			    brief->profile->threads.items[finding->threads.items[0].thread].name,
			    say_percent(slowest).text);
		advice.hint = say("give that thread less to do, or %s", advice.hint.text);
	}
	return advice;
}

static struct advice advise_on_starvation(const struct brief *brief)
{
	if (brief->finding->function < 0 ||
	    evidence_share(brief, brief->finding->handoff_ns) > MAJORITY)
		return (struct advice){
			say("threads wait for work at %s", brief->object.text),
			say("%s", brief->finding->handoff_ns > 0
					  ? "Most of it is the time that they take to wake."
					  : "Who ends these waits is unknown."),
			say("pass work in larger batches, so that threads wait less often."),
		};
	return (struct advice){
		say("%s is the slowest stage, and starves the others", brief->culprit.text),
		say("Threads wait for it at %s, %s of the time. The next slowest stage caps the "
		    "gain.",
		    brief->object.text, brief->culprit_share.text),
		blocked_root_share(brief) > MAJORITY
			? say("overlap the %s in %s with the work, or do it in larger pieces.",
			      blocked_root_doing(brief), brief->function)
			: say("run %s on more threads, or move some of its work to the threads "
			      "that wait.",
			      brief->function),
	};
}

static struct advice advise_on_kernel_wait(const struct brief *brief)
{
	const struct finding *finding = brief->finding;
	const struct activity *activity = &brief->profile->activities.items[finding->main_activity];
	struct phrase evidence = say(
		"It leaves CPUs idle for %s of the run.",
		say_percent(share_of(finding->sum.wall_ns, brief->analysis->weights.wall_ns)).text);

	if (finding->fault.cause == CAUSE_SLEEP)
		return (struct advice){say("%s sleeps", brief->culprit.text), evidence,
				       say("wait for the event itself, with a condition variable, "
					   "or sleep less.")};
	if (activity->reason == REASON_PAGE_FAULT)
		return (struct advice){
			say("%s waits for page faults", brief->culprit.text), evidence,
			say("read the data ahead (madvise, MAP_POPULATE), or use less memory.")};
	return (struct advice){
		activity->target < 0 ? say("%s waits for I/O", brief->culprit.text)
				     : say("%s waits for I/O on %s", brief->culprit.text,
					   brief->profile->targets.items[activity->target]),
		evidence,
		say("overlap the I/O with the work (read ahead, write behind), or use larger "
		    "requests."),
	};
}

static struct advice advise_on_serial(const struct brief *brief)
{
	const struct finding *finding = brief->finding;
	const struct thread_row *group = main_group(brief);
	struct advice advice = {
		say("%s runs on one thread", say_function(brief->profile, finding->function).text),
		say("It is alone for %s of the run",
		    say_percent(share_of(finding->sum.wall_ns, brief->analysis->weights.wall_ns))
			    .text),
		say("parallelize %s, overlap it with other work, or make it faster.",
		    brief->function),
	};

	if (finding->culprits.items[0].function != finding->function)
		advice.evidence =
			say("%s, most of all in %s", advice.evidence.text,
			    say_location(brief->profile, finding->culprits.items[0].location).text);
	advice.evidence = say("%s.", advice.evidence.text);
	if (finding->function < 0) {
		advice.title = say("the program runs on one thread");
		advice.hint = say("parallelize that part. No call stack was recorded for it.");
	} else if (group && group->count > 1 && group_of(brief, group) &&
		   group_of(brief, group)->creator >= 0) {
		advice.hint = say("share the work evenly among the threads of %s: one goes on "
				  "after the rest have finished.",
				  group->name);
	}
	return advice;
}

static struct advice advise_on_too_few_threads(const struct brief *brief)
{
	const struct fault_sum *sum = &brief->finding->sum;
	double cpus = brief->analysis->cpus;

	return (struct advice){
		say("about %s work on %s",
		    say_amount(round(cpus - share_of(sum->lost_ns, sum->wall_ns)), "thread").text,
		    say_amount(cpus, "CPU").text),
		say("%s%s; the work is in %s.", say_pool(brief).text,
		    say_thread_settings(brief->profile).text, brief->culprit.text),
		say(pool_is_openmp(brief)
			    ? "set OMP_NUM_THREADS=%.0f, and remove any num_threads clause."
			    : "run %.0f threads, with enough pieces of work for all.",
		    ceil(cpus)),
	};
}

static struct advice advise_on_oversubscription(const struct brief *brief)
{
	double cpus = brief->analysis->cpus;

	return (struct advice){
		say("more threads than CPUs: up to %zu compete for %s",
		    brief->analysis->weights.nominal_ns.count - 1, say_amount(cpus, "CPU").text),
		say("Spinning threads take CPUs from those with work. %s%s.", say_pool(brief).text,
		    say_thread_settings(brief->profile).text),
		say(pool_is_openmp(brief)
			    ? "set OMP_NUM_THREADS=%.0f, or OMP_WAIT_POLICY=passive."
			    : "run at most %.0f threads, or let them sleep while they wait.",
		    ceil(cpus)),
	};
}

static struct advice advise_on_binding(const struct brief *brief)
{
	const struct thread *thread =
		&brief->profile->threads.items[brief->finding->threads.items[0].thread];
	struct phrase settings = say_settings(
		brief->profile, (const char *const[]){"PROC_BIND", "PLACES", "AFFINITY", NULL});
	size_t fewest = brief->profile->machine.allowed.count;

	FOR_EACH (change, &thread->affinity)
		if (brief->profile->cpu_sets.items[change->cpu_set].count < fewest)
			fewest = brief->profile->cpu_sets.items[change->cpu_set].count;
	return (struct advice){
		say("threads are bound to %zu of %s while others idle", fewest,
		    say_amount((double)brief->profile->machine.allowed.count, "CPU").text),
		say("%s%s.", say_pool(brief).text, settings.text),
		say("%s", *settings.text
				  ? "give each thread a place of its own, with OMP_PLACES=cores "
				    "and OMP_PROC_BIND=spread, or unset them."
				  : "give each thread its own CPU, or do not set affinity; new "
				    "threads inherit their creator's."),
	};
}

static struct advice advise_on_no_cpu(const struct brief *brief)
{
	const struct ledger *ledger = &brief->analysis->ledger;
	double others = share_of(ledger->load.other_ns, brief->analysis->weights.wall_ns);

	if (finding_is_quota(brief->finding))
		return (struct advice){
			say("the container's quota of %s throttles the program",
			    say_amount(brief->analysis->cpus, "CPU").text),
			say("It was throttled in %s of the periods; the longest stall was %s.",
			    say_percent(
				    share_of(ledger->load.throttled_periods, ledger->load.periods))
				    .text,
			    say_time(ledger->longest_stall_ns).text),
			say("raise the quota. Running only %s would end the stalls, but be no "
			    "faster.",
			    say_amount(ceil(brief->analysis->cpus), "thread").text),
		};
	if (ledger->load.other_ns > brief->finding->sum.lost_ns / 4)
		return (struct advice){
			say("other processes take the CPUs"),
			say("They used %s on average while threads were ready to run.",
			    say_amount(others, "CPU").text),
			say("run on a quiet machine, or on CPUs of its own, and profile again."),
		};
	return (struct advice){
		say("ready threads wait for the kernel to give them a CPU"),
		say("No other load explains it: the kernel put them on one CPU, or was slow to "
		    "wake another."),
		say("bind each thread to its own CPU, or wake threads less often."),
	};
}

static struct brief prepare_brief(const struct analysis *analysis, const struct finding *finding)
{
	const struct profile *profile = analysis->profile;
	struct brief brief = {
		.analysis = analysis,
		.profile = profile,
		.finding = finding,
		.culprit = say_location(profile, finding->location),
		.function = function_name(profile, finding->function),
		.culprit_share = say_percent(0),
	};

	if (finding->fault.object >= 0) {
		brief.row = &analysis->objects.rows[finding->fault.object];
		brief.object = say_object(profile, finding->fault.object);
	}
	FOR_EACH (culprit, &finding->culprits)
		if (culprit->function == finding->function)
			brief.culprit_share = say_percent(evidence_share(&brief, culprit->time_ns));
	return brief;
}

void advise_on_finding(const struct analysis *analysis, struct finding *finding)
{
	static struct advice (*const advisers[CAUSE_COUNT])(const struct brief *) = {
		[CAUSE_OVERSUBSCRIPTION] = advise_on_oversubscription,
		[CAUSE_BINDING] = advise_on_binding,
		[CAUSE_NO_CPU] = advise_on_no_cpu,
		[CAUSE_CONTENTION] = advise_on_contention,
		[CAUSE_IMBALANCE] = advise_on_imbalance,
		[CAUSE_STARVATION] = advise_on_starvation,
		[CAUSE_IO] = advise_on_kernel_wait,
		[CAUSE_SLEEP] = advise_on_kernel_wait,
		[CAUSE_SERIAL] = advise_on_serial,
		[CAUSE_TOO_FEW_THREADS] = advise_on_too_few_threads,
	};
	struct brief brief = prepare_brief(analysis, finding);
	struct advice advice = advisers[finding->fault.cause](&brief);

	finding->title = xstrdup(advice.title.text);
	finding->evidence = xstrdup(advice.evidence.text);
	finding->hint = xstrdup(advice.hint.text);
}

static struct phrase say_use_of_cpus(const struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double ready = 0;
	double used = share_of(ledger->busy_ns, ledger->capacity_ns - ledger->lost_ns[CAUSE_STEAL] -
							ledger->lost_ns[CAUSE_OVERHEAD]);
	bool faulty = analysis->findings.count > 0 &&
		      analysis->findings.items[0].speedup >= NOTABLE_SPEEDUP;

	FOR_EACH (group, &analysis->groups)
		ready += share_of(group->state_ns[STATE_READY], analysis->weights.wall_ns);
	if (analysis_is_load_limited(analysis))
		return say(
			"The program is idle, waiting for outside requests, for %s of the run. To "
			"see what limits it, profile it under full load.",
			say_percent(share_of(ledger->requests_ns, analysis->weights.wall_ns)).text);
	if (faulty || used < WELL_USED_SHARE)
		return say("The program keeps %s of its %s busy%s.",
			   say_mean(share_of(ledger->busy_ns, analysis->weights.wall_ns)).text,
			   say_amount(analysis->cpus, "CPU").text,
			   faulty ? "" : ", but no single cause is worth fixing");
	if (ready >= 0.5)
		return say(
			"The program uses its %s well, and has ready threads for about %.0f more.",
			say_amount(analysis->cpus, "CPU").text, round(ready));
	return say("The program uses its %s well.", say_amount(analysis->cpus, "CPU").text);
}

char *advise_on_run(const struct analysis *analysis)
{
	if (analysis->deadlocks.count > 0)
		return xstrdup("The program is deadlocked.");
	if (analysis->weights.snapshots == 0)
		return xstrdup("There are no snapshots to draw conclusions from.");
	return xstrdup(say_use_of_cpus(analysis).text);
}
