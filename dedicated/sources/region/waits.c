#include "dedicated/sources/region/waits.h"

#include "dedicated/sample/sleeps.h"
#include "dedicated/sources/region/catalog.h"
#include "dedicated/sources/region/paths.h"
#include "dedicated/sources/region/transitions.h"

#include <sys/syscall.h>

/* Lets a thread whose wait spans the moment leave its stack, should the wait end just after. */
void waits_expect(struct source *source, uint64_t moment_ns)
{
	STORE(reader_of(source)->header->moment_ns, moment_ns);
}

static struct wait_end end_by(const struct transition *next)
{
	return (struct wait_end){(pid_t)next->waker, next->flags & TRANSITION_TIMED_OUT};
}

/* Finds the transition in force at `time_ns`, or the earliest that the ring still has. */
static struct transition wind_back(const struct slot *slot, uint64_t time_ns,
				   struct observation *seen)
{
	uint64_t serial = transition_latest(slot);
	struct transition transition;
	struct transition earlier;

	if (!transition_read(slot, serial, &transition))
		transition = (struct transition){0};
	while (transition.time_ns > time_ns && transition_read(slot, serial - 1, &earlier) &&
	       earlier.time_ns <= transition.time_ns) {
		seen->is_outdated = true;
		seen->end = end_by(&transition);
		transition = earlier;
		serial--;
	}
	seen->progress.serial = serial;
	return transition;
}

/* Drops what the thread has taken since the wait that it was in: that lock, and any after it. */
static uint32_t held_before_wait(const struct held_object *held, uint32_t count,
				 const struct transition *wait)
{
	for (uint32_t i = 0; i < count; i++) {
		if (held[i].address == wait->address || held[i].site == wait->site)
			return i;
	}
	return count;
}

static void describe(struct reader *reader, const struct transition *transition, int32_t slot,
		     uint64_t moment_ns, struct observation *seen)
{
	seen->since_ns = transition->time_ns;
	seen->phase = phase_of(reader, transition);
	seen->team = (struct team){transition->team, (int32_t)TEAM_SLOT(transition->team),
				   TEAM_LEVEL(transition->team)};
	seen->is_closing = transition->flags & TRANSITION_CLOSING;
	seen->ends_region = transition->flags & TRANSITION_ENDS_REGION;
	seen->is_in_task = transition->flags & TRANSITION_IN_TASK;
	for (enum timed_state state = 0; state < TIMED_COUNT; state++) {
		seen->is_in[state] = transition_is(transition, state, slot);
		seen->timed_ns[state] = transition_total_ns(transition, state, slot, moment_ns);
	}
	if (transition->object_class)
		seen->awaited = (struct awaited_object){
			catalog_class(reader, transition->object_class), transition->address};
	if (seen->awaited.object_class >= 0)
		seen->site = space_call_site(&reader->space, transition->site);
}

/* The lock that the thread is between two tries for, and has not got in some other way. */
static struct awaited_object tried_lock(struct reader *reader, const struct slot *slot,
					const struct observation *seen)
{
	const struct awaited_object none = {.object_class = -1};
	struct refusal refusal = slot->refusal;
	struct held_object held[MAX_HELD];

	if (!refusal.address || !refusal.was_retried || refusal.serial != seen->progress.serial ||
	    now_ns() > refusal.time_ns + LONGEST_RETRY_NS)
		return none;
	for (uint32_t count = read_held(slot->held, held); count-- > 0;) {
		if (held[count].address == refusal.address)
			return none;
	}
	return (struct awaited_object){catalog_class(reader, refusal.object_class),
				       refusal.address};
}

void waits_observe(struct source *source, struct source_thread thread, uint64_t moment_ns,
		   struct observation *seen, address_list *held_addresses)
{
	struct reader *reader = reader_of(source);
	const struct slot *slot = reader_slot(reader, thread.slot);
	struct held_object held[MAX_HELD];

	if (!slot)
		return;

	uint32_t held_count = read_held(slot->held, held);
	uint64_t path = LOAD(slot->path);
	/* The transition comes last: if it is still the latest, the rest belongs to it. */
	struct transition transition = wind_back(slot, moment_ns, seen);

	catalog_look_at(reader, seen->is_outdated ? moment_ns : UINT64_MAX);
	describe(reader, &transition, thread.slot, moment_ns, seen);
	if (seen->is_outdated && transition.object_class)
		held_count = held_before_wait(held, held_count, &transition);
	if (seen->is_outdated || transition.object_class)
		path = transition.path;
	if (!seen->is_outdated && !transition.object_class)
		seen->yield_class = inspect_yield(&reader->space, LOAD(slot->yield_site));
	seen->tried_class = 1 + tried_lock(reader, slot, seen).object_class;
	if (transition.object_class)
		seen->next_lock = LOAD(slot->relock);
	seen->progress.place = path;
	seen->where.path = path_node(reader, slot, path);
	seen->where.held = held_list(reader, held, held_count);
	seen->holdings = holdings_of(reader, held, held_count);
	for (uint32_t i = 0; i < held_count; i++)
		VECTOR_PUSH(held_addresses, held[i].address);
}

void waits_read_progress(struct source *source, struct source_thread thread, struct progress *now)
{
	const struct slot *slot = reader_slot(reader_of(source), thread.slot);

	if (!slot)
		return;
	now->serial = transition_latest(slot);
	now->place = LOAD(slot->path);
}

bool waits_name_sleep(struct source *source, struct source_thread thread,
		      const struct observation *seen, const struct task_syscall *call,
		      struct awaited_object *awaited)
{
	struct reader *reader = reader_of(source);
	const struct slot *slot = reader_slot(reader, thread.slot);

	if (!slot)
		return false;
	/* A condition wait ends by taking its mutex again, inside libc. */
	if (seen->awaited.object_class >= 0 && call->number == SYS_futex &&
	    call->arguments[0] == LOAD(slot->relock))
		*awaited = (struct awaited_object){catalog_class(reader, LOAD(slot->relock_class)),
						   call->arguments[0]};
	else if (sleep_only_passes_time(call))
		*awaited = tried_lock(reader, slot, seen);
	else
		return false;
	return awaited->object_class >= 0;
}

/* If the ring has moved past the wait's end, a later wait on the same class stands in for it. */
bool waits_find_end(struct source *source, struct source_thread thread, uint64_t serial,
		    int32_t object_class, struct wait_end *end)
{
	struct reader *reader = reader_of(source);
	const struct slot *slot = reader_slot(reader, thread.slot);
	uint64_t latest = slot ? transition_latest(slot) : 0;
	struct transition wait;
	struct transition next;

	if (latest <= serial)
		return false;

	bool is_found = transition_read(slot, serial + 1, &next);

	for (uint64_t back = TRANSITION_RING; !is_found && back > 0; back--)
		is_found = transition_read(slot, latest - back, &wait) && wait.object_class &&
			   catalog_class(reader, wait.object_class) == object_class &&
			   transition_read(slot, latest - back + 1, &next);
	*end = is_found ? end_by(&next) : (struct wait_end){0};
	return true;
}

bool waits_takes_part(struct source *source, struct source_thread thread, enum object_kind kind,
		      uint64_t address)
{
	const struct slot *slot = reader_slot(reader_of(source), thread.slot);

	if (slot && kind == KIND_JOIN)
		return LOAD(slot->handle) == address;
	for (unsigned i = 0; slot && i < RECENT_BARRIERS; i++) {
		if (LOAD(slot->barriers[i]) == address)
			return true;
	}
	return false;
}
