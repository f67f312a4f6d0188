#include "dedicated/sources/region/threads.h"

#include "dedicated/sources/region/paths.h"

#include <string.h>

void threads_list(struct source *source, tid_list *tids)
{
	struct reader *reader = reader_of(source);

	for (uint32_t index = 0, count = reader_slot_count(reader); index < count; index++) {
		const struct slot *slot = reader_slot(reader, (int32_t)index);

		/* Acquire: publish_identity() sets the tid last, and end_thread() clears it last.
		 */
		VECTOR_PUSH(tids, slot ? (pid_t)LOAD_ACQUIRE(slot->identity.tid) : 0);
	}
}

static struct thread_start start_of(struct reader *reader, const struct thread_identity *identity)
{
	struct thread_start start = {.tid = (pid_t)identity->tid,
				     .creator_tid = (pid_t)identity->creator_tid,
				     .was_created = identity->origin != 0,
				     .root = origin_node(reader, identity->origin),
				     .start_ns = identity->start_ns};

	memcpy(start.inherited_comm, identity->inherited_comm, COMM_BYTES);
	return start;
}

bool threads_identify(struct source *source, struct source_thread thread,
		      struct thread_start *start)
{
	const struct slot *slot = reader_slot(reader_of(source), thread.slot);
	struct thread_identity identity = slot ? slot->identity : (struct thread_identity){0};

	if (identity.tid != (uint32_t)thread.tid)
		return false;
	*start = start_of(reader_of(source), &identity);
	return true;
}

bool threads_report(struct source *source, struct source_thread thread,
		    struct thread_report *report)
{
	const struct slot *slot = reader_slot(reader_of(source), thread.slot);

	if (!slot || LOAD(slot->identity.tid) != (uint32_t)thread.tid)
		return false;
	report->wait_ns = LOAD(slot->identity.wait_ns);
	report->unlock_ns = LOAD(slot->identity.unlock_ns);
	memcpy(report->name, slot->identity.name, THREAD_NAME_BYTES - 1);
	return true;
}

static struct thread_end end_of(struct reader *reader, const struct thread_exit *exit)
{
	struct thread_end end = {
		.start = start_of(reader, &exit->identity),
		.end_ns = exit->end_ns,
		.totals = {exit->user_ns, exit->system_ns, exit->voluntary_switches,
			   exit->forced_switches, exit->identity.wait_ns, exit->identity.unlock_ns},
	};

	memcpy(end.name, exit->identity.name, THREAD_NAME_BYTES - 1);
	memcpy(end.comm, exit->comm, COMM_BYTES - 1);
	return end;
}

void threads_collect_ends(struct source *source, thread_end_list *ends)
{
	struct reader *reader = reader_of(source);
	uint64_t count = LOAD(reader->header->exit_count);
	const struct thread_exit *ring =
		reader_at(reader, LOAD(reader->header->exit_page), EXIT_RING * sizeof(*ring));

	if (!ring || count >> 48)
		return;
	if (count > reader->exits_collected + EXIT_RING) {
		reader->facts->losses[LOST_EXITS] += count - EXIT_RING - reader->exits_collected;
		reader->exits_collected = count - EXIT_RING;
	}
	while (reader->exits_collected < count) {
		uint64_t serial = reader->exits_collected + 1;
		const struct thread_exit *shared = &ring[serial % EXIT_RING];
		/* Acquire: thread_publish_exit() sets the serial last. */
		uint64_t found = LOAD_ACQUIRE(shared->serial);
		struct thread_exit exit = *shared;

		/* Its thread is still writing it, unless many have passed it since. */
		if (found < serial && count - serial < EXIT_RING / 2)
			return;
		reader->exits_collected = serial;
		if (found == serial)
			VECTOR_PUSH(ends, end_of(reader, &exit));
		else
			reader->facts->losses[LOST_EXITS]++;
	}
}
