/* Advice on what the stacks and counts have shown: hidden locks, herds, small pieces and paging. */
#include "dump/model/0-recognize/known_locks.h"
#include "dump/model/5-findings/brief.h"

#include <math.h>

static const struct waste_origin *origin_of(const struct brief *brief)
{
	return &brief->profile->wastes.items[brief->suspect->waste].origin;
}

/* The time on CPUs that the suspect's waste takes; with `and_spinning`, that of its waits too. */
static double wasted_ns(const struct brief *brief, bool and_spinning)
{
	double time_ns = 0;

	FOR_EACH (entry, &brief->run->entries) {
		const struct activity *activity = entry_activity(brief->run, entry);
		bool spins = activity->goes_with_waste && activity->state == STATE_SPINNING;

		if ((entry_waste(brief->run, entry) || (and_spinning && spins)) &&
		    activity->waste == brief->suspect->waste &&
		    entry_is_selected(brief->run, entry))
			time_ns += entry->seen_ns;
	}
	return time_ns;
}

struct phrase say_cost_of_lock(const struct brief *brief)
{
	double share = share_of(wasted_ns(brief, false), brief->analysis->ledger.capacity_ns);

	return share < SLIGHT ? (struct phrase){""}
			      : say("Taking it and handing it over wastes %s of the CPU time.",
				    say_percent(share).text);
}

struct advice advise_on_known_lock(const struct brief *brief)
{
	const struct object *lock = &brief->profile->objects.items[brief->row->object];
	struct phrase cost = say_cost_of_lock(brief);
	struct phrase place = {""};

	if (brief->function >= 0 && lock->known->style <= STYLE_INNER_BRIEF)
		place = say(" %s of the loss is in calls from %s.", brief->culprit_share.text,
			    brief->culprit.text);
	else if (brief->function >= 0 && lock->known->style != STYLE_INTERPRETER &&
		 *brief->name != '[')
		place = say(" For %s of the waiting, the thread that goes on is in %s.",
			    brief->culprit_share.text, brief->culprit.text);
	return (struct advice){
		say("%s lets one thread run at a time", lock->name),
		say("It guards %s.%s%s%s", lock->known->guards, place.text, *cost.text ? " " : "",
		    cost.text),
		say("%s", lock->known->hint),
	};
}

struct advice advise_on_herd(const struct brief *brief)
{
	const struct waste_origin *origin = origin_of(brief);

	return (struct advice){
		say("%s wakes all who wait at %s", brief->culprit.text, brief->object.text),
		say("%s of the wake-ups (%s) are for nothing: the thread takes the mutex and waits "
		    "again.",
		    say_percent(1 - origin->left).text, say_count(origin->count).text),
		say("wake one thread for each job (pthread_cond_signal, notify_one), or give each "
		    "waiter a condition of its own."),
	};
}

/* Up to 1, 2 or 5 times a power of ten. */
static double round_up(double number)
{
	double power = pow(10, floor(log10(fmax(1, number))));

	return power * (number <= power       ? 1
			: number <= 2 * power ? 2
			: number <= 5 * power ? 5
					      : 10);
}

static struct advice advise_on_uncounted_chunks(const struct brief *brief, double factor)
{
	return (struct advice){
		say("%s hands out its work in pieces that are too small", brief->name),
		say("The OpenMP runtime takes %s of the time on CPUs there.",
		    say_percent(share_of(wasted_ns(brief, false), brief->run->busy_ns)).text),
		say("make the chunks %s times as large (see OMP_SCHEDULE), or use a static "
		    "schedule.",
		    say_count(round_up(factor)).text),
	};
}

struct advice advise_on_granularity(const struct brief *brief)
{
	const struct waste_origin *origin = origin_of(brief);
	/* Idle CPUs are no part of what a piece costs, but the threads' waits for it are. */
	double cost_ns = wasted_ns(brief, true);
	double factor = fmax(2, fmin(HIGHEST_SPEEDUP * HIGHEST_SPEEDUP,
				     share_of(cost_ns, SLIGHT * origin->work_ns)));

	if (origin->form == FORM_TEAMS)
		return (struct advice){
			say("a nested region in %s starts new threads each time",
			    brief->culprit.text),
			say("OpenMP keeps only the threads of the outermost team, and started %s "
			    "here.",
			    say_count(origin->count).text),
			say("parallelize only the outer loop, or only the inner one."),
		};
	if (origin->form == FORM_PROCESSES)
		return (struct advice){
			say("the %s are too brief",
			    brief->run->profile->wastes.items[brief->suspect->waste].name),
			say("Each lives for about %s, and most of the cost is in starting it.",
			    say_time(origin->work_ns / origin->count).text),
			say("give each process many items, as xargs does without -n, or do the "
			    "work in the parent."),
		};
	if (origin->count == 0)
		return advise_on_uncounted_chunks(brief, factor);
	const char *noun = origin->form == FORM_CHUNKS    ? "chunk"
			   : origin->form == FORM_TASKS   ? "task"
			   : origin->form == FORM_REGIONS ? "region"
			   : origin->form == FORM_JOBS    ? "job"
							  : "thread";
	struct word enough = say_time(round_up(factor * origin->work_ns / origin->count));
	struct advice advice = {
		say("the %ss of %s are too %s", noun, brief->culprit.text,
		    origin->form == FORM_THREADS ? "brief" : "small"),
		say("Each of %s works for about %s, and takes %s more to %s.",
		    say_count(origin->count).text, say_time(origin->work_ns / origin->count).text,
		    say_time(cost_ns / origin->count).text,
		    origin->form == FORM_REGIONS || origin->form == FORM_THREADS ? "start and end"
										 : "hand out"),
		say("keep a pool of threads, or give each at least %s of work.", enough.text),
	};

	if (origin->form == FORM_CHUNKS)
		advice.hint =
			say("use schedule(dynamic, %.0f), for chunks of about %s, or a guided or "
			    "static schedule.",
			    round_up(factor * origin->iterations / origin->count), enough.text);
	else if (origin->form == FORM_TASKS)
		advice.hint = say("make each task at least %s long: call directly below some depth "
				  "or size, or use "
				  "taskloop with a grainsize.",
				  enough.text);
	else if (origin->form == FORM_REGIONS)
		advice.hint = say(
			"parallelize a loop further out, so that a region has at least %s of work.",
			enough.text);
	else if (origin->form == FORM_JOBS)
		advice.hint =
			say("pass %s of them at a time through %s, so that a batch has about %s of "
			    "work.",
			    say_count(round_up(factor)).text, brief->object.text, enough.text);
	return advice;
}

struct advice advise_on_paging(const struct brief *brief)
{
	const struct waste_origin *origin = origin_of(brief);
	struct phrase evidence =
		say("The same memory is faulted in again and again (%s). That and the calls take "
		    "%s of the time on CPUs, most of all in %s.",
		    say_amount(round(origin->count), "fault").text,
		    say_percent(share_of(wasted_ns(brief, false), brief->run->busy_ns)).text,
		    say_location(brief->profile, brief->culprits.items[0].location).text);

	if (origin->form == FORM_TRIMMED_HEAP)
		return (struct advice){
			say("malloc trims its heap each time %s frees memory", brief->culprit.text),
			evidence,
			say("keep the buffers and reuse them, or set "
			    "MALLOC_TRIM_THRESHOLD_=1073741824 and "
			    "MALLOC_MMAP_THRESHOLD_=33554432 (or call mallopt).")};
	if (origin->form == FORM_LARGE_BLOCKS)
		return (struct advice){
			say("malloc maps and unmaps the large blocks of %s", brief->culprit.text),
			evidence,
			say("keep the buffers and reuse them, or preload an allocator that keeps "
			    "large blocks.")};
	if (origin->form == FORM_PURGES)
		return (struct advice){
			say("%s gives back pages that are soon used again", brief->culprit.text),
			evidence,
			say("call madvise less often, or with MADV_FREE; if an allocator calls it, "
			    "lengthen its decay time.")};
	return (struct advice){say("%s maps and unmaps memory over and over", brief->culprit.text),
			       evidence,
			       say("keep the mapping and reuse it; read small files with read().")};
}
