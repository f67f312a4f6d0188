/* Advice for threads that are too few or too many, or that get no CPU. */
#include "dump/analysis/brief.h"

#include <math.h>
#include <string.h>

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
	/* The thread that opens a region is a member of the team too. */
	struct phrase pool =
		group && group->openmp
			? say("The OpenMP team has %s", say_amount(row->count + 1, "thread").text)
			: say("%s has %s", row->name, say_amount(row->count, "thread").text);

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

static bool is_limited_by_setting(const struct profile *profile)
{
	FOR_EACH (setting, &profile->run.environment)
		if (strstr(setting->name, "_NUM_THREADS") && strcmp(setting->value, "1") == 0)
			return true;
	return false;
}

static struct advice advise_on_forks(const struct brief *brief)
{
	return (struct advice){
		say("%s starts too many parallel regions",
		    say_function(brief->profile, brief->finding->function).text),
		say("The OpenMP runtime starts and ends them on one thread, for %s of the run.",
		    say_percent(
			    share_of(brief->finding->sum.wall_ns, brief->analysis->weights.wall_ns))
			    .text),
		say("put one parallel region around the loop that repeats them, or run small ones "
		    "serially with an if clause."),
	};
}

struct advice advise_on_serial(const struct brief *brief)
{
	const struct finding *finding = brief->finding;

	if (evidence_share(brief, finding->fork_ns) > MAJORITY)
		return advise_on_forks(brief);
	const struct thread_row *group = main_group(brief);
	bool is_pool = group_of(brief, group) && group_of(brief, group)->creator >= 0;
	struct advice advice = {
		say("%s%s runs on one thread", say_function(brief->profile, finding->function).text,
		    say_named_caller(brief).text),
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
	} else if (is_pool && group->count == 1) {
		advice.evidence = say("%s %s.", advice.evidence.text, say_pool(brief).text);
		advice.hint = say("start more such threads, or %s", advice.hint.text);
	} else if (is_limited_by_setting(brief->profile)) {
		advice.hint = say("allow more threads%s, or %s",
				  say_thread_settings(brief->profile).text, advice.hint.text);
	} else if (is_pool) {
		advice.hint = say("share the work evenly among the threads of %s: one goes on "
				  "while the rest have none.",
				  group->name);
	}
	return advice;
}

struct advice advise_on_too_few_threads(const struct brief *brief)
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

struct advice advise_on_oversubscription(const struct brief *brief)
{
	double cpus = brief->analysis->cpus;
	double spin_ns = 0;

	FOR_EACH (group, &brief->analysis->groups)
		spin_ns += group->state_ns[STATE_SPINNING];
	return (struct advice){
		say("more threads than CPUs: up to %zu compete for %s",
		    brief->analysis->weights.nominal_ns.count - 1, say_amount(cpus, "CPU").text),
		say("%s. %s%s.",
		    spin_ns > MAJORITY * brief->finding->sum.lost_ns
			    ? "Spinning threads take CPUs from those with work"
			    : "The time goes on waking them and switching between them",
		    say_pool(brief).text, say_thread_settings(brief->profile).text),
		say(pool_is_openmp(brief)
			    ? "set OMP_NUM_THREADS=%.0f, or OMP_WAIT_POLICY=passive."
			    : "run at most %.0f threads, or let them sleep while they wait.",
		    ceil(cpus)),
	};
}

struct advice advise_on_binding(const struct brief *brief)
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

struct advice advise_on_no_cpu(const struct brief *brief)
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
	if (ledger->load.other_ns > brief->finding->sum.lost_ns / 4 && others >= 0.05)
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
