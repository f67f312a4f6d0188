/* Advice for threads that wait for each other, or in the kernel. */
#include "dump/analysis/brief.h"

#include <string.h>

/* Holds and waits this short cost about as much to hand over as they last. */
#define SHORT_NS 20e3

/* Of the waiting at a barrier. */
#define ONE_STRAGGLER_SHARE 0.75

/* Of a function's time. */
#define ALWAYS_ALONE_SHARE 0.9

static const char *blocked_root_doing(const struct brief *brief)
{
	const double *reason_ns = brief->finding->reason_ns;

	return reason_ns[REASON_SLEEP] > reason_ns[REASON_IO] + reason_ns[REASON_REQUEST] +
						 reason_ns[REASON_PAGE_FAULT]
		       ? "sleep"
		       : "I/O";
}

/* Then it is a serial step, and not a larger share of work that all threads do. */
static bool culprit_runs_alone(const struct brief *brief)
{
	FOR_EACH (row, &brief->analysis->functions)
		if (row->function == brief->finding->function)
			return row->total.level_ns[LEVEL_SERIAL] >
			       ALWAYS_ALONE_SHARE * row->total.normalized_ns;
	return false;
}

/* Says nothing if the function to blame takes the lock itself. */
static struct phrase say_where_taken(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	const struct finding *finding = brief->finding;

	FOR_EACH_HELD (held, profile, profile->activities.items[finding->main_activity].context) {
		const struct context *frame = &profile->contexts.items[held];
		int32_t taker = location_function(profile, frame->site);

		if (frame->index == finding->fault.object && taker != finding->function &&
		    function_is_programs(profile, taker))
			return say(" It is taken in %s.", say_location(profile, frame->site).text);
	}
	return (struct phrase){""};
}

static bool waits_are_short(const struct brief *brief)
{
	return brief->row->contended > 0 && brief->row->wait_ns / brief->row->contended < SHORT_NS;
}

static struct phrase say_holds(const struct brief *brief, double hold_ns)
{
	struct phrase holds = say_amount(brief->row->acquisitions, "hold");

	if (!brief->row->exact || brief->profile->objects.items[brief->row->object].futex_lock)
		return (struct phrase){""};
	return hold_ns >= 1 ? say(" (%s, of about %s each)", holds.text, say_time(hold_ns).text)
			    : say(" (%s, too short to be seen)", holds.text);
}

static struct phrase hint_for_lock(const struct brief *brief)
{
	const struct object_row *row = brief->row;
	const struct object *lock = &brief->profile->objects.items[row->object];
	double hot_share = row->instances.count > 0
				   ? share_of(row->instances.items[0].wait_ns, row->wait_ns)
				   : 0;
	double hold_ns = row->held.time_ns / row->acquisitions;

	if (finding_has_blocked_root(brief->finding) &&
	    brief->finding->unblocked_speedup > NOTABLE_SPEEDUP * brief->finding->speedup)
		return say("release the lock before the %s in %s. With no %s there at all, the run "
			   "would be about %s faster.",
			   blocked_root_doing(brief), brief->function, blocked_root_doing(brief),
			   say_speedup(brief->finding->unblocked_speedup).text);
	if (finding_has_blocked_root(brief->finding))
		return say("release the lock before the %s in %s.", blocked_root_doing(brief),
			   brief->function);
	if (lock->instances > 2 && hot_share > MAJORITY)
		return say("spread the load on %s, which has %s of the waiting among %s: more "
			   "shards would not help.",
			   row->instances.items[0].name, say_percent(hot_share).text,
			   say_amount((double)lock->instances, "instance").text);
	bool mostly_handoff = evidence_share(brief, brief->finding->handoff_ns) > MAJORITY;

	bool short_holds = lock->futex_lock ? mostly_handoff || waits_are_short(brief)
					    : hold_ns < (mostly_handoff ? 2 * SHORT_NS : SHORT_NS);

	if (brief->finding->function < 0 || short_holds)
		return say(
			"take it less often%s: batch the updates, keep them per thread, or use %s.",
			say_holds(brief, hold_ns).text,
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

struct advice advise_on_contention(const struct brief *brief)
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
		evidence = say("Held by %s for %s of the waiting.%s ", brief->culprit.text,
			       brief->culprit_share.text, say_where_taken(brief).text);
	if (handoff > MAJORITY / 2)
		evidence = say("%sHanding it over takes %s. ", evidence.text,
			       say_percent(handoff).text);
	if (brief->finding->hidden_ns > brief->finding->sum.lost_ns / 4)
		evidence = say("%sWaking the waiters takes another %s of the CPU time. ",
			       evidence.text,
			       say_percent(share_of(brief->finding->hidden_ns,
						    brief->analysis->ledger.capacity_ns))
				       .text);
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

static bool waits_for_ranks(const struct brief *brief)
{
	return object_kind_is_mpi(brief->profile->objects.items[brief->row->object].kind);
}

static struct advice advise_on_ranks(const struct brief *brief)
{
	return (struct advice){
		say("%s waits for other ranks", brief->object.text),
		say("The time is their lateness or the transfer; give qprof-dump all the ranks' "
		    "profiles to see which."),
		say("even out the ranks' work; if it is even, communicate less often, or overlap "
		    "it with the work."),
	};
}

struct advice advise_on_imbalance(const struct brief *brief)
{
	if (waits_for_ranks(brief))
		return advise_on_ranks(brief);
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

	if (finding_has_blocked_root(brief->finding)) {
		advice.hint = say("move the %s in %s out of the phase that the others wait for.",
				  blocked_root_doing(brief), brief->function);
	} else if (waits_are_short(brief) ||
		   evidence_share(brief, finding->handoff_ns) > MAJORITY) {
		advice.hint =
			say("meet less often (%s): give each phase more work, or merge phases.",
			    say_amount(brief->row->acquisitions, "arrival").text);
		advice.title = say("threads meet too often at %s", brief->object.text);
		advice.evidence =
			say("The time goes on the meetings themselves, and not on uneven work.");
		if (brief->row->contended > 0)
			advice.evidence =
				say("A wait lasts %s on average, so the time goes on the meetings "
				    "themselves.",
				    say_time(brief->row->wait_ns / brief->row->contended).text);
		return advice;
	} else if (culprit_runs_alone(brief)) {
		advice.hint = say("share the work in %s among the threads, in smaller pieces: one "
				  "does it while the rest wait.",
				  brief->function);
	} else if (slowest > ONE_STRAGGLER_SHARE) {
		advice.hint = say("give that thread less to do, or %s", advice.hint.text);
	}
	if (slowest > ONE_STRAGGLER_SHARE)
		advice.evidence =
			say("%s Thread %s is last for %s of it.", advice.evidence.text,
			    brief->profile->threads.items[finding->threads.items[0].thread].name,
			    say_percent(slowest).text);
	return advice;
}

/* Waits for a signal that play the part of a lock or a barrier. */
static struct advice advise_on_turns(const struct brief *brief, enum object_kind kind)
{
	struct phrase evidence = say("They wait for %s, %s of the time.", brief->culprit.text,
				     brief->culprit_share.text);

	if (kind == KIND_OMP_ORDERED || kind == KIND_OMP_DOACROSS)
		return (struct advice){
			say("iterations wait for their turn at %s", brief->object.text), evidence,
			say("move %s out of the ordered part, or store the results and order them "
			    "after the loop.",
			    brief->function)};
	if (kind == KIND_OMP_TASKWAIT)
		return (struct advice){
			say("threads wait for the longest task at %s", brief->object.text),
			evidence,
			say("cut %s into more and smaller tasks, or wait for tasks less often.",
			    brief->function)};
	if (kind == KIND_SEMAPHORE)
		return (struct advice){
			say("%s lets too few threads run at a time", brief->object.text), evidence,
			say("move the work in %s out of what the semaphore guards, or raise its "
			    "count.",
			    brief->function)};
	return (struct advice){
		say("threads wait for each other at %s", brief->object.text), evidence,
		say("share the work in %s more evenly, in smaller pieces.", brief->function)};
}

static struct advice advise_on_lone_step(const struct brief *brief)
{
	return (struct advice){
		say("%s runs on one thread while the others wait for work", brief->culprit.text),
		say("They wait for it at %s, %s of the time.", brief->object.text,
		    brief->culprit_share.text),
		say("parallelize %s, or hand out work before it has finished.", brief->function),
	};
}

struct advice advise_on_starvation(const struct brief *brief)
{
	enum object_kind kind = brief->profile->objects.items[brief->row->object].kind;
	bool blocked = finding_has_blocked_root(brief->finding);

	if (waits_for_ranks(brief))
		return advise_on_ranks(brief);
	if (brief->finding->function < 0 ||
	    evidence_share(brief, brief->finding->handoff_ns) > MAJORITY)
		return (struct advice){
			say("threads wait for work at %s", brief->object.text),
			say("%s", brief->finding->handoff_ns > 0
					  ? "Most of it is the time that they take to wake."
					  : "Who ends these waits is unknown."),
			say("pass work in larger batches, so that threads wait less often."),
		};
	if (kind == KIND_OMP_ORDERED || kind == KIND_OMP_DOACROSS || kind == KIND_OMP_TASKWAIT ||
	    (!blocked && finding_is_among_peers(brief->finding)))
		return advise_on_turns(brief, kind);
	if (!blocked && culprit_runs_alone(brief))
		return advise_on_lone_step(brief);
	return (struct advice){
		say("%s is the slowest stage, and starves the others", brief->culprit.text),
		say("Threads wait for it at %s, %s of the time. The next slowest stage caps the "
		    "gain.",
		    brief->object.text, brief->culprit_share.text),
		blocked ? say("overlap the %s in %s with the work, or do it in larger pieces.",
			      blocked_root_doing(brief), brief->function)
			: say("run %s on more threads, or move some of its work to the threads "
			      "that wait.",
			      brief->function),
	};
}

struct advice advise_on_kernel_wait(const struct brief *brief)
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
