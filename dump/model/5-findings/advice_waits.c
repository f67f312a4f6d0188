/* Advice for threads that wait for each other, or in the kernel. */
#include "dump/model/5-findings/brief.h"

#include "dump/profile/foreign.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool has_blocked_root(const struct brief *brief)
{
	const double *reason_ns = brief->reason_ns;

	return reason_ns[REASON_SLEEP] + reason_ns[REASON_IO] + reason_ns[REASON_REQUEST] +
		       reason_ns[REASON_PAGE_FAULT] >
	       MAJORITY * brief->evidence_ns;
}

static const char *blocked_root_doing(const struct brief *brief)
{
	const double *reason_ns = brief->reason_ns;

	return reason_ns[REASON_SLEEP] > reason_ns[REASON_IO] + reason_ns[REASON_REQUEST] +
						 reason_ns[REASON_PAGE_FAULT]
		       ? "sleep"
		       : "I/O";
}

/* Says nothing if the function to blame takes the lock itself. */
static struct phrase say_where_taken(const struct brief *brief)
{
	const struct profile *profile = brief->profile;

	FOR_EACH_HELD (held, profile, entry_activity(brief->run, brief->main_entry)->context) {
		const struct context *frame = &profile->contexts.items[held];
		int32_t taker = location_function(profile, frame->site);

		if (frame->index == brief->suspect->object && taker != brief->function &&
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

/* Were the sleeps and I/O under the lock to go as well. */
static double unblocked_speedup(const struct brief *brief)
{
	edit_list edits = {0};

	FOR_EACH (edit, &brief->suspect->edits)
		VECTOR_PUSH(&edits, *edit);
	FOR_EACH (edit, &brief->suspect->unblocking)
		VECTOR_PUSH(&edits, *edit);
	double speedup =
		predict(brief->run, brief->cpus, NULL) / predict(brief->run, brief->cpus, &edits);

	free(edits.items);
	return speedup;
}

static struct phrase hint_for_lock(const struct brief *brief)
{
	const struct object_row *row = brief->row;
	const struct object *lock = &brief->profile->objects.items[row->object];
	double hot_share = row->instances.count > 0
				   ? share_of(row->instances.items[0].wait_ns, row->wait_ns)
				   : 0;
	double hold_ns = row->held.time_ns / row->acquisitions;
	double unblocked = unblocked_speedup(brief);

	if (has_blocked_root(brief) && unblocked > NOTABLE_SPEEDUP * brief->speedup)
		return say("release the lock before the %s in %s. With no %s there at all, the run "
			   "would be about %s faster.",
			   blocked_root_doing(brief), brief->name, blocked_root_doing(brief),
			   say_speedup(unblocked).text);
	if (has_blocked_root(brief))
		return say("release the lock before the %s in %s.", blocked_root_doing(brief),
			   brief->name);
	if (lock->instances > 2 && hot_share > MAJORITY)
		return say("spread the load on %s, which has %s of the waiting among %s: more "
			   "shards would not help.",
			   row->instances.items[0].name, say_percent(hot_share).text,
			   say_amount((double)lock->instances, "instance").text);
	bool mostly_handoff = evidence_share(brief, brief->handoff_ns) > MAJORITY;

	bool short_holds = lock->futex_lock ? mostly_handoff || waits_are_short(brief)
					    : hold_ns < (mostly_handoff ? 2 * SHORT_NS : SHORT_NS);

	if (brief->function < 0 || short_holds)
		return say(
			"take it less often%s: batch the updates, keep them per thread, or use %s.",
			say_holds(brief, hold_ns).text,
			lock->kind == KIND_OMP_CRITICAL || lock->kind == KIND_OMP_ATOMIC
				? "a reduction"
				: "atomics");
	if (lock->kind == KIND_RWLOCK)
		return say("shorten the hold in %s: prepare the change outside the lock, or let "
			   "readers use a copy.",
			   brief->name);
	return say("move the work in %s out of the critical section, or split the lock.",
		   brief->name);
}

static bool is_kind(const struct brief *brief, enum object_kind kind)
{
	return brief->row && brief->profile->objects.items[brief->row->object].kind == kind;
}

static struct phrase say_awaited(const struct brief *brief)
{
	if (brief->function < 0)
		return say("Who they wait for was not seen.");
	return say("They wait for %s, %s of the time.", brief->culprit.text,
		   brief->culprit_share.text);
}

/* Waits for a signal that play the part of a lock. */
static struct advice advise_on_turns(const struct brief *brief)
{
	if (is_kind(brief, KIND_OMP_ORDERED) || is_kind(brief, KIND_OMP_DOACROSS))
		return (struct advice){
			say("iterations wait for their turn at %s", brief->object.text),
			say_awaited(brief),
			say("move %s out of the ordered part, or store the results and order them "
			    "after "
			    "the loop.",
			    brief->name)};
	if (is_kind(brief, KIND_SEMAPHORE))
		return (struct advice){
			say("%s lets too few threads run at a time", brief->object.text),
			say_awaited(brief),
			say("move the work in %s out of what the semaphore guards, or raise its "
			    "count.",
			    brief->name)};
	return (struct advice){say("threads take turns at %s", brief->object.text),
			       say_awaited(brief),
			       say("do less during a turn. If the turns only keep results in "
				   "order, queue them and let one thread pass them on.")};
}

/* There is no object: a library's lock, or the program's own, made of system calls. */
static struct advice advise_on_unwrapped_lock(const struct brief *brief)
{
	FOR_EACH (entry, &brief->run->entries)
		if (entry->key.lock == brief->suspect->edits.items[0].target &&
		    entry_activity(brief->run, entry)->reason == REASON_HIDDEN_LOCK)
			return (struct advice){
				say("%s waits for a lock inside a library", brief->culprit.text),
				say("No wrapper saw it; malloc and stdio have such locks."),
				say("allocate or print less often there, or give each thread its "
				    "own buffer."),
			};
	return (struct advice){
		say("threads wait for each other in %s", brief->culprit.text),
		say("They stop there in the midst of their work, for %s, while one of them goes "
		    "on.",
		    say_duration(brief).text),
		say("spread the work over more of what they wait for, such as rows or keys, or "
		    "hold it for less long."),
	};
}

struct advice advise_on_contention(const struct brief *brief)
{
	if (!brief->row)
		return advise_on_unwrapped_lock(brief);
	const struct object *lock = &brief->profile->objects.items[brief->row->object];

	if (lock->known)
		return advise_on_known_lock(brief);
	if (brief->suspect->remedy == REMEDY_PREFER_WRITERS)
		return (struct advice){
			say("%s starves at %s", brief->name, brief->object.text),
			say("Readers overlap, so %s waits to write for %s.", brief->culprit.text,
			    say_duration(brief).text),
			say("make the lock prefer writers "
			    "(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP), or let "
			    "readers use a copy."),
		};
	if (object_kind_family(lock->kind) != FAMILY_LOCK && !lock->futex_lock &&
	    !lock->sampled_only)
		return advise_on_turns(brief);
	bool shared = lock->kind == KIND_RWLOCK;
	double handoff = evidence_share(brief, brief->handoff_ns);
	struct phrase evidence = {""};

	if (brief->function >= 0)
		evidence = say("Held by %s for %s of the waiting.%s ", brief->culprit.text,
			       brief->culprit_share.text, say_where_taken(brief).text);
	if (handoff > SIZEABLE)
		evidence = say("%sHanding it over takes %s. ", evidence.text,
			       say_percent(handoff).text);
	if (*say_cost_of_lock(brief).text)
		evidence = say("%s%s ", evidence.text, say_cost_of_lock(brief).text);
	else if (brief->suspect->cost_ns > SIZEABLE * brief->suspect->lost_ns)
		evidence = say("%sWaking the waiters takes another %s of the CPU time. ",
			       evidence.text,
			       say_percent(share_of(brief->suspect->cost_ns,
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
	return brief->row &&
	       object_kind_is_mpi(brief->profile->objects.items[brief->row->object].kind);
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

static struct advice advise_on_meetings(const struct brief *brief)
{
	struct advice advice = {
		say("threads meet too often at %s", brief->object.text),
		say("The time goes on the meetings themselves, and not on uneven work."),
		say("meet less often (%s): give each phase more work, or merge phases.",
		    say_amount(brief->row->acquisitions, "arrival").text),
	};

	if (brief->row->contended > 0 &&
	    brief->row->wait_ns < LONGEST_WAKEUP_NS * brief->row->contended)
		advice.evidence = say(
			"A wait lasts %s on average, so the time goes on the meetings themselves.",
			say_time(brief->row->wait_ns / brief->row->contended).text);
	return advice;
}

static bool works_singly(const struct brief *brief)
{
	const struct model_run *run = brief->run;

	return run->gangs.items[entry_gang(run, brief->main_entry)].engaged_ns <
	       (1 + SIZEABLE) * run->phases.items[brief->main_entry->key.phase].wall_ns;
}

/* How many tasks there were like the one that the others wait for, if it is one. */
static double count_tasks(const struct brief *brief)
{
	const struct paths *paths = &brief->run->survey.paths;
	double count = 0;

	FOR_EACH_CALLER (caller, paths, entry_path(brief->run, brief->main_entry))
		FOR_EACH_EXACT_STAGE (stage, brief->run->view)
			FOR_EACH (row, &stage->pieces)
				if (row->kind == PIECE_TASK &&
				    row->function == paths->nodes.items[caller].function)
					count += (double)row->count;
	return count;
}

/* Did the function that the others wait for begin only after they had worked for a good while? */
static bool starts_late(const struct brief *brief)
{
	const struct model_run *run = brief->run;
	const struct crew *crew = &run->crews.list.items[brief->main_entry->key.crew];
	int32_t path = entry_path(run, brief->main_entry);
	int64_t first_ns = brief->main_entry->first_ns;

	FOR_EACH (entry, &run->entries)
		if (entry_path(run, entry) == path && entry->first_ns < first_ns)
			first_ns = entry->first_ns;
	return crew->region < 0 && (double)(first_ns - crew->first_ns) >
					   SIZEABLE * (double)(crew->last_ns - crew->first_ns);
}

/* The threads wait at no barrier: they have ended, or wait for work that has gone to another. */
static struct advice advise_on_uneven_pool(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	const struct thread *thread = &profile->threads.items[brief->thread];
	bool is_one = evidence_share(brief, brief->thread_ns) > 1 - SIZEABLE;
	const char *group = thread->group < 0 ? "" : profile->groups.items[thread->group].name;
	bool is_process = thread->process >= 0 &&
			  thread->tid == profile->processes.items[thread->process].pid;

	if (!is_one && !is_process && works_singly(brief))
		return (struct advice){
			say("the pool that runs %s is given one job at a time",
			    brief->culprit.text),
			say("For %s one of its threads works and the rest wait for a job.",
			    say_duration(brief).text),
			say("submit several jobs before waiting for any of them, or split each."),
		};
	return (struct advice){
		say("one %s has work while its peers have none",
		    is_process                    ? profile->processes.items[thread->process].name
		    : *group && has_symbol(group) ? group
						  : "thread"),
		say("For %s they are done or idle while %s is in %s%s.", say_duration(brief).text,
		    is_one ? say("thread %s", thread->name).text : "another", brief->culprit.text,
		    say_in_process(brief).text),
		is_one && starts_late(brief)
			? say("start the long job, in %s, before the short ones, or split it.",
			      brief->name)
			: say("deal the work out evenly, in smaller pieces."),
	};
}

struct advice advise_on_imbalance(const struct brief *brief)
{
	if (waits_for_ranks(brief))
		return advise_on_ranks(brief);
	if (brief->row && (brief->suspect->remedy == REMEDY_WAKE_LESS || waits_are_short(brief)))
		return advise_on_meetings(brief);
	if (brief->main_entry && works_singly(brief) && count_tasks(brief) >= MANY_PIECES)
		return (struct advice){
			say("the tasks that call %s run one at a time", brief->culprit.text),
			say("There are %s of them, but for %s only one is ready.",
			    say_count(count_tasks(brief)).text, say_duration(brief).text),
			say("create several before a taskwait, or let fewer depend on each "
			    "other.")};
	if (is_kind(brief, KIND_OMP_TASKWAIT))
		return (struct advice){
			say("threads wait for the longest task at %s", brief->object.text),
			say_awaited(brief),
			say("cut %s into more and smaller tasks, or wait for tasks less often.",
			    brief->name)};
	if (!brief->row || object_family(brief->profile, brief->row->object) != FAMILY_BARRIER)
		return advise_on_uneven_pool(brief);
	struct advice advice = {
		say("threads wait for stragglers at %s", brief->object.text),
		say_awaited(brief),
		say("%s.", is_kind(brief, KIND_OMP_BARRIER)
				   ? "use schedule(dynamic) or more, smaller tasks, so that early "
				     "threads take on more"
				   : "hand out smaller pieces of work from a shared counter"),
	};
	double slowest = evidence_share(brief, brief->thread_ns);

	if (evidence_share(brief, brief->personal_ns) > MAJORITY)
		advice.hint = say("share the work in %s among the threads, in smaller pieces: one "
				  "does it while the rest wait.",
				  brief->name);
	else if (slowest > 1 - SIZEABLE)
		advice.hint = say("give that thread less to do, or %s", advice.hint.text);
	if (slowest > 1 - SIZEABLE)
		advice.evidence = say("%s Thread %s is last for %s of it.", advice.evidence.text,
				      brief->profile->threads.items[brief->thread].name,
				      say_percent(slowest).text);
	return advice;
}

struct advice advise_on_starvation(const struct brief *brief)
{
	const struct profile *profile = brief->profile;

	if (waits_for_ranks(brief))
		return advise_on_ranks(brief);
	if (brief->suspect->remedy == REMEDY_WAKE_LESS)
		return (struct advice){
			say("threads wait for work%s%s", brief->row ? " at " : "",
			    brief->object.text),
			say("Most of it is the time that they take to wake."),
			say("pass work in larger batches, so that threads wait less often."),
		};
	if (!brief->row && brief->process >= 0)
		return (struct advice){
			say("%s is the slowest stage",
			    profile->processes.items[brief->process].name),
			say("The others wait for %s, which is most of all in %s. The next slowest "
			    "stage caps "
			    "the gain.",
			    say_command(profile, brief->process).text, brief->culprit.text),
			say("give %s more threads or a faster setting, or run several on parts of "
			    "the input.",
			    profile->processes.items[brief->process].name),
		};
	return (struct advice){
		say("%s is the slowest stage, and starves the others", brief->culprit.text),
		say("Threads wait for it%s%s, %s of the time. The next slowest stage caps the "
		    "gain.",
		    brief->row ? " at " : "", brief->object.text, brief->culprit_share.text),
		function_is_foreign(profile, brief->function)
			? say("use an option for more threads in that stage, or for less work "
			      "there.")
			: say("run %s on more threads, or move some of its work to the threads "
			      "that wait.",
			      brief->name),
	};
}

static bool flushes(const struct profile *profile, const struct activity *activity)
{
	int32_t leaf = location_function(profile, activity_leaf(profile, activity));

	return fnmatch("*@(fsync|fdatasync|msync|sync_file_range|syncfs)",
		       function_name(profile, leaf), FNM_EXTMATCH) == 0;
}

/* The file, pipe or socket with most of the wait, or none. */
static int32_t main_target(const struct brief *brief)
{
	double *target_ns = xcalloc(brief->profile->targets.count, sizeof(*target_ns));
	int32_t found = PROFILE_NONE;

	FOR_EACH (clue, &brief->suspect->clues) {
		int32_t target =
			entry_activity(brief->run, &brief->run->entries.items[clue->root])->target;

		if (target < 0)
			continue;
		target_ns[target] += clue->time_ns;
		if (evidence_share(brief, target_ns[target]) > MAJORITY)
			found = target;
	}
	free(target_ns);
	return found;
}

struct advice advise_on_kernel_wait(const struct brief *brief)
{
	const struct activity *activity = entry_activity(brief->run, brief->main_entry);
	struct phrase evidence =
		say("It waits for %s%s.", say_duration(brief).text, say_in_process(brief).text);

	if (brief->suspect->cause == CAUSE_SLEEP)
		return (struct advice){say("%s sleeps", brief->culprit.text), evidence,
				       say("wait for the event itself, with a condition variable, "
					   "or sleep less.")};
	if (activity->direction == DIRECTION_REPLY)
		return (struct advice){say("%s waits for a server's replies", brief->culprit.text),
				       evidence,
				       say("send several requests before waiting, use more "
					   "connections, or profile the server.")};
	if (activity->reason == REASON_PAGE_FAULT)
		return (struct advice){
			say("%s waits for page faults", brief->culprit.text), evidence,
			say("read the data ahead (madvise, MAP_POPULATE), or use less memory.")};
	int32_t target = main_target(brief);

	return (struct advice){
		target < 0 ? say("%s waits for I/O", brief->culprit.text)
			   : say("%s waits for I/O on %s", brief->culprit.text,
				 brief->profile->targets.items[target]),
		evidence,
		flushes(brief->profile, activity) ? say("flush less often: let several writes "
							"share one, or relax the sync mode.")
						  : say("overlap the I/O with the work (read "
							"ahead, write behind), or use larger "
							"requests."),
	};
}
