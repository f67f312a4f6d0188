/* Advice for threads that are too few or too many, or that get no CPU. */
#include "dump/model/5-findings/brief.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct staff *main_staff(const struct brief *brief)
{
	return &brief->run->staffs[brief->main_entry->key.crew];
}

static bool pool_is_openmp(const struct brief *brief)
{
	return brief->run->crews.list.items[brief->main_entry->key.crew].region >= 0;
}

/* The group of the main crew's last thread, since the first may be the one that made it; or NULL.
 */
static const struct group *main_group(const struct brief *brief)
{
	const index_list *members =
		&brief->run->crews.list.items[brief->main_entry->key.crew].members;
	int32_t index =
		members->count == 0
			? PROFILE_NONE
			: brief->profile->threads.items[members->items[members->count - 1]].group;

	return index < 0 ? NULL : &brief->profile->groups.items[index];
}

static struct phrase say_pool(const struct brief *brief)
{
	const struct group *group = main_group(brief);
	struct phrase threads = say_amount(main_staff(brief)->width, "thread");

	if (pool_is_openmp(brief))
		return say("OpenMP runs %s at a time", threads.text);
	struct phrase pool =
		say("%s has %s",
		    group ? group->name : brief->profile->threads.items[brief->thread].name,
		    threads.text);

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
		    say_function(brief->profile, brief->function).text),
		say("The OpenMP runtime starts and ends them on one thread, for %s.",
		    say_duration(brief).text),
		say("put one parallel region around the loop that repeats them, or run small ones "
		    "serially with an if clause."),
	};
}

static struct advice advise_on_jobs(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	const struct staff *staff = main_staff(brief);
	const struct thread *job = &profile->threads.items[brief->thread];
	struct phrase few = staff->width == 1 ? say("one") : say("%.0f", staff->width);

	if (brief->suspect->launcher < 0)
		return (struct advice){
			say("%s waits for each thread before it starts the next",
			    brief->culprit.text),
			say("They run one at a time for %s, most of all in %s.",
			    say_duration(brief).text,
			    say_location(profile, brief->culprits.items[0].location).text),
			say("start them all, and then wait. A future from std::async waits as soon "
			    "as it is "
			    "dropped."),
		};
	return (struct advice){
		say("%s runs %s %s at a time",
		    profile->processes.items[brief->suspect->launcher].name, few.text,
		    profile->processes.items[job->process].name),
		say("The jobs of %s take %s; the longest is %s, at %s.",
		    say_command(profile, brief->suspect->launcher).text, say_duration(brief).text,
		    say_command(profile, job->process).text, say_time(staff->longest_job_ns).text),
		say("run %.0f jobs at once, as with make -j%.0f or xargs -P%.0f.",
		    ceil(brief->cpus), ceil(brief->cpus), ceil(brief->cpus)),
	};
}

struct advice advise_on_too_few_threads(const struct brief *brief)
{
	if (brief->suspect->remedy == REMEDY_MORE_JOBS)
		return advise_on_jobs(brief);
	if (brief->suspect->remedy == REMEDY_WIDER_STAGES)
		return (struct advice){
			say("several kinds of work each have too few threads"),
			say("They take about as long as each other, so none gains alone. The "
			    "largest is in "
			    "%s%s.",
			    brief->culprit.text, say_in_process(brief).text),
			say("give each of them more threads, up to %.0f in all.",
			    ceil(brief->cpus)),
		};
	return (struct advice){
		say("only %s work%s on %s", say_amount(main_staff(brief)->width, "thread").text,
		    main_staff(brief)->width == 1 ? "s" : "", say_amount(brief->cpus, "CPU").text),
		say("%s%s; the work is in %s%s.", say_pool(brief).text,
		    say_thread_settings(brief->profile).text, brief->culprit.text,
		    say_in_process(brief).text),
		say(pool_is_openmp(brief)
			    ? "set OMP_NUM_THREADS=%.0f, and remove any num_threads clause."
			    : "run %.0f threads, with enough pieces of work for all.",
		    ceil(brief->cpus)),
	};
}

/* Nobody who profiles an interpreter or an installed tool means to rewrite it. */
static struct advice advise_on_foreign_code(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	int32_t process = profile->threads.items[brief->thread].process;
	const char *name = process < 0 ? "the program" : profile->processes.items[process].name;

	return (struct advice){
		say("%s runs on one thread", name),
		say("It is alone for %s, most of all in %s%s.", say_duration(brief).text,
		    brief->culprit.text, say_in_process(brief).text),
		is_limited_by_setting(profile)
			? say("allow more threads%s.", say_thread_settings(profile).text)
			: say("use an option of %s for more threads or jobs, or run several on "
			      "parts of the input.",
			      name),
	};
}

/* The clues are of one side, and the edits of the other. */
static struct advice advise_on_turns(const struct brief *brief)
{
	struct suspect other = *brief->suspect;

	other.clues = (__typeof__(other.clues)){0};
	FOR_EACH (edit, &other.edits)
		VECTOR_PUSH(&other.clues,
			    {edit->target, brief->run->entries.items[edit->target].seen_ns});
	struct brief partner = brief_prepare(brief->analysis, &other, brief->cpus, brief->speedup);
	struct advice advice = {
		say("%s and %s take turns, and seldom overlap", brief->name, partner.name),
		say("For %s, threads wait while %s works, and then it waits for %s.",
		    say_duration(brief).text, brief->culprit.text, partner.culprit.text),
		say("keep several items under way: use a longer queue or a second buffer, or send "
		    "the next request before the reply has come."),
	};

	brief_free(&partner);
	free(other.clues.items);
	return advice;
}

struct advice advise_on_serial(const struct brief *brief)
{
	if (brief->suspect->remedy == REMEDY_OVERLAP)
		return advise_on_turns(brief);
	if (brief->suspect->remedy == REMEDY_MORE_COPIES)
		return advise_on_foreign_code(brief);
	if (brief->suspect->remedy != REMEDY_USUAL)
		return advise_on_too_few_threads(brief);
	if (evidence_share(brief, brief->fork_ns) > MAJORITY)
		return advise_on_forks(brief);
	const struct group *group = main_group(brief);
	struct advice advice = {
		say("%s%s runs on one thread", say_function(brief->profile, brief->function).text,
		    say_named_caller(brief).text),
		say("It is alone for %s", say_duration(brief).text),
		say("parallelize %s, overlap it with other work, or make it faster.", brief->name),
	};

	if (brief->culprits.items[0].function != brief->function)
		advice.evidence =
			say("%s, most of all in %s", advice.evidence.text,
			    say_location(brief->profile, brief->culprits.items[0].location).text);
	advice.evidence = say("%s%s.", advice.evidence.text, say_in_process(brief).text);
	if (brief->function < 0) {
		advice.title = say("the program runs on one thread");
		advice.hint = say("parallelize that part. No call stack was recorded for it.");
	} else if (!function_is_programs(brief->profile, brief->function)) {
		advice.title =
			say("%s runs on one thread, outside the program's code", brief->name);
		advice.hint = say("if that is start-up or exit, link fewer libraries, or do more "
				  "in each run.");
	} else if (group && group->creator >= 0 && main_staff(brief)->width == 1) {
		advice.evidence = say("%s %s.", advice.evidence.text, say_pool(brief).text);
		advice.hint = say("start more such threads, or %s", advice.hint.text);
	} else if (is_limited_by_setting(brief->profile)) {
		advice.hint = say("allow more threads%s, or %s",
				  say_thread_settings(brief->profile).text, advice.hint.text);
	}
	return advice;
}

/* How many threads that are not OpenMP's own open the main crew's region. */
static double count_openers(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	bool *seen = xcalloc(profile->threads.count, sizeof(*seen));
	double count = 0;

	FOR_EACH (entry, &brief->run->entries) {
		int32_t group = profile->threads.items[entry->key.thread].group;

		if (entry->key.crew != brief->main_entry->key.crew || seen[entry->key.thread])
			continue;
		seen[entry->key.thread] = true;
		count += group < 0 || !profile->groups.items[group].openmp;
	}
	free(seen);
	return count;
}

/* How many processes compete for the CPUs at a time, going by how long each is there. */
static double count_processes(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	double *crowded_ns = xcalloc(profile->processes.count, sizeof(*crowded_ns));
	double lives_ns = 0;
	int64_t first_ns = INT64_MAX;
	int64_t last_ns = 0;

	FOR_EACH (clue, &brief->suspect->clues) {
		int32_t index =
			clue->root < 0
				? PROFILE_NONE
				: profile->threads
					  .items[brief->run->entries.items[clue->root].key.thread]
					  .process;

		if (index >= 0)
			crowded_ns[index] += clue->time_ns;
	}
	FOR_EACH (process, &profile->processes) {
		double life_ns = (double)(process->end_ns - process->start_ns);

		/* Their parent competes only while it starts them. */
		if (crowded_ns[process - profile->processes.items] <= SLIGHT * life_ns)
			continue;
		lives_ns += life_ns;
		first_ns = process->start_ns < first_ns ? process->start_ns : first_ns;
		last_ns = process->end_ns > last_ns ? process->end_ns : last_ns;
	}
	free(crowded_ns);
	return round(share_of(lives_ns, (double)last_ns - (double)first_ns));
}

static struct advice advise_on_crowded_processes(const struct brief *brief, double processes)
{
	double cpus = ceil(brief->analysis->cpus);
	double each = fmax(1, floor(cpus / processes));
	struct phrase fewer = processes > cpus
				      ? say(", and run at most %.0f processes at a time", cpus)
				      : (struct phrase){""};

	return (struct advice){
		say("%s processes have more threads in all than there are CPUs",
		    say_count(processes).text),
		say("Up to %zu threads%s compete for %s, most of all in %s.",
		    brief->analysis->weights.nominal_ns.count - 1,
		    say_thread_settings(brief->profile).text, say_amount(cpus, "CPU").text,
		    brief->culprit.text),
		say("give each process %s%s%s.", say_amount(each, "thread").text,
		    pool_is_openmp(brief)
			    ? say(" (OMP_NUM_THREADS=%.0f, and no larger num_threads clause)", each)
				      .text
			    : "",
		    fewer.text),
	};
}

struct advice advise_on_oversubscription(const struct brief *brief)
{
	double processes = count_processes(brief);

	if (processes > 1 && (double)brief->analysis->weights.nominal_ns.count - 1 > processes + 1)
		return advise_on_crowded_processes(brief, processes);
	if (pool_is_openmp(brief) && count_openers(brief) > 1) {
		int32_t region = brief->run->crews.list.items[brief->main_entry->key.crew].region;

		return (struct advice){
			say("%s opens a team in each of %s",
			    say_function(brief->profile, region).text,
			    say_amount(count_openers(brief), "thread").text),
			say("%s on %s, and the time goes on switching between them.",
			    say_pool(brief).text, say_amount(brief->analysis->cpus, "CPU").text),
			say("run the inner loop serially (OMP_NUM_THREADS=1, or an if clause), or "
			    "call it from one thread."),
		};
	}
	double cpus = brief->analysis->cpus;
	double spin_ns = 0;

	FOR_EACH (group, &brief->analysis->groups)
		spin_ns += group->state_ns[STATE_SPINNING];
	return (struct advice){
		say("more threads than CPUs: up to %zu compete for %s",
		    brief->analysis->weights.nominal_ns.count - 1, say_amount(cpus, "CPU").text),
		say("%s. %s%s.",
		    spin_ns > MAJORITY * brief->suspect->lost_ns
			    ? "Spinning threads take CPUs from those with work"
			    : "The time goes on waking them and switching between them",
		    say_pool(brief).text, say_thread_settings(brief->profile).text),
		say(pool_is_openmp(brief)
			    ? "set OMP_NUM_THREADS=%.0f, or OMP_WAIT_POLICY=passive."
			    : "run at most %.0f threads, or let them sleep while they wait.",
		    ceil(cpus)),
	};
}

static struct advice advise_on_allowance(const struct brief *brief)
{
	const struct machine *machine = &brief->profile->machine;
	int wanted = brief->suspect->cpus[0];

	return (struct advice){
		say("the launcher allows %zu of the machine's %s while others idle",
		    machine->allowed.count, say_amount((double)machine->cpus.count, "CPU").text),
		say("For %s more threads were ready than that. About %d CPUs were there for them.",
		    say_duration(brief).text, wanted),
		brief->profile->run.rank >= 0
			? say("give each rank %d CPUs: Open MPI's mpirun --map-by slot:PE=%d, "
			      "MPICH's -bind-to core:%d, or srun --cpus-per-task=%d.",
			      wanted, wanted, wanted, wanted)
			: say("allow it %d CPUs, in taskset, numactl, the job's request or the "
			      "container's cpuset.",
			      wanted),
	};
}

static struct advice advise_on_slow_cores(const struct brief *brief)
{
	const struct gang *gang = &brief->run->gangs.items[brief->suspect->edits.items[0].target];

	return (struct advice){
		say("threads wait for peers that run on slower cores"),
		say("The machine has cores of different kinds. By their nominal speeds, which tend "
		    "to understate the difference, they explain %s of the delay.",
		    say_percent(gang->slow_core_share).text),
		say("hand out smaller pieces of work as threads come free, as schedule(dynamic) "
		    "does, or run on one kind of core (lstopo --cpukinds)."),
	};
}

struct advice advise_on_binding(const struct brief *brief)
{
	if (brief->suspect->remedy == REMEDY_ALLOW_MORE_CPUS)
		return advise_on_allowance(brief);
	if (brief->suspect->remedy == REMEDY_EQUAL_CORES)
		return advise_on_slow_cores(brief);
	if (brief->suspect->remedy == REMEDY_OWN_CORES)
		return (struct advice){
			say("Busy threads share a core while another core idles"),
			say("For %s they ran on sibling hyperthreads, such as CPUs %d and %d. That "
			    "counts as "
			    "busy; the gain assumes that a shared core does the work of %g.",
			    say_duration(brief).text, brief->suspect->cpus[0],
			    brief->suspect->cpus[1], SHARED_CORE_YIELD),
			say("give each thread a core of its own: OMP_PLACES=cores "
			    "OMP_PROC_BIND=spread, or "
			    "an affinity mask with one CPU of each core (see --cpus)."),
		};
	const struct thread *thread = &brief->profile->threads.items[brief->thread];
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
	const struct model_run *run = brief->run;

	if (brief->suspect->remedy == REMEDY_STEER_INTERRUPTS)
		return (struct advice){
			say("CPU %d is lost to interrupts", brief->suspect->cpus[0]),
			say("They took %s of it during %s of the program's work there.",
			    say_percent(share_of(brief->suspect->lost_ns, brief->suspect->wall_ns))
				    .text,
			    say_time(brief->suspect->wall_ns).text),
			say("find their source in /proc/interrupts and /proc/softirqs, and steer "
			    "them to "
			    "another CPU (/proc/irq/N/smp_affinity), or keep the program off this "
			    "one."),
		};
	if (brief->suspect->remedy == REMEDY_RAISE_QUOTA)
		return (struct advice){
			say("the container's quota of %s throttles the program",
			    say_amount(brief->analysis->cpus, "CPU").text),
			say("It was throttled in %s of the periods; the longest stall was %s.",
			    say_percent(share_of(run->load.throttled_periods, run->load.periods))
				    .text,
			    say_time(run->longest_stall_ns).text),
			say("raise the quota. Running only %s would end the stalls, but be no "
			    "faster.",
			    say_amount(ceil(brief->analysis->cpus), "thread").text),
		};
	if (brief->suspect->remedy == REMEDY_RAISE_PARTS_QUOTA)
		return (struct advice){
			say("a cgroup's quota throttles part of the launch"),
			say("It holds for only some of the processes, or some of the time, and "
			    "stopped them in %s of its periods.",
			    say_percent(share_of(run->load.throttled_periods, run->load.periods))
				    .text),
			say("raise the quota of the cgroup that /proc/PID/cgroup names for them."),
		};
	return (struct advice){
		say("ready threads wait for the kernel to give them a CPU"),
		say("No other load explains it: the kernel put them on one CPU, or was slow to "
		    "wake another."),
		say("bind each thread to its own CPU, or wake threads less often."),
	};
}
