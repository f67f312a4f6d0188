#include "dedicated/sample/thread_rows.h"

#include <stdio.h>
#include <string.h>

/* Past this many rows, a new thread takes over the row of one like it that has ended. */
#define OWN_ROWS 4096
/* Past this many, the row of any that has ended. */
#define LIKE_ROWS 16384
#define MAX_ROWS UINT16_MAX

static struct tid_row *ways_for(const struct thread_rows *rows, pid_t tid)
{
	return (struct tid_row *)rows->tids[(uint32_t)tid % TID_CACHE_SETS];
}

struct tid_row *tid_row(const struct thread_rows *rows, pid_t tid)
{
	struct tid_row *ways = ways_for(rows, tid);

	for (struct tid_row *way = ways; tid && way < ways + TID_CACHE_WAYS; way++) {
		if (way->tid == tid)
			return way;
	}
	return NULL;
}

/* Its own entry; else the oldest of an ended thread; else the oldest. */
static struct tid_row *entry_to_replace(const struct thread_rows *rows, pid_t tid)
{
	struct tid_row *known = tid_row(rows, tid);
	struct tid_row *ways = ways_for(rows, tid);
	struct tid_row *spare = ways;

	if (known)
		return known;
	for (struct tid_row *way = ways; way < ways + TID_CACHE_WAYS; way++) {
		if (way->is_alive == spare->is_alive ? way->start_ns < spare->start_ns
						     : spare->is_alive)
			spare = way;
	}
	return spare;
}

int32_t thread_of_tid(const struct thread_rows *rows, pid_t tid)
{
	const struct tid_row *known = tid_row(rows, tid);

	return known ? known->thread : -1;
}

static int32_t share_row(struct thread_rows *rows, const struct thread_facts *wanted)
{
	struct facts *facts = rows->facts;

	for (size_t i = rows->idle.count; i-- > 0;) {
		int32_t id = rows->idle.items[i];
		struct thread_facts *row = &facts->threads.items[id];

		if (facts->threads.count < LIKE_ROWS &&
		    (row->root != wanted->root || row->process != wanted->process))
			continue;
		rows->idle.items[i] = rows->idle.items[--rows->idle.count];
		row->count++;
		row->end_ns = 0;
		facts->losses[LOST_THREADS]++;
		return id;
	}
	return -1;
}

/* A brief program can be seen to end from outside before its registration is read. */
static int32_t resume_row(struct thread_rows *rows, const struct thread_facts *wanted)
{
	const struct tid_row *known = tid_row(rows, wanted->tid);

	if (!wanted->is_main || !known || known->is_alive || known->exit_ns || known->thread < 0 ||
	    known->thread >= OWN_ROWS)
		return -1;

	struct thread_facts *row = &rows->facts->threads.items[known->thread];

	if (row->process != wanted->process)
		return -1;
	row->end_ns = 0;
	row->totals = (struct thread_totals){0};
	return known->thread;
}

int32_t row_claim(struct thread_rows *rows, const struct image *image,
		  const struct thread_start *start)
{
	struct facts *facts = rows->facts;
	struct thread_facts row = {
		.tid = start->tid,
		.creator_tid = start->creator_tid,
		.process = image->process,
		.root = start->root,
		.is_main = !start->was_created && start->tid == image->report.own_pid,
		.last_work = {-1, -1, -1},
		.long_work = {-1, -1, -1},
		.count = 1,
		.start_ns = start->start_ns,
	};
	int32_t id = resume_row(rows, &row);

	if (id < 0 && facts->threads.count >= OWN_ROWS)
		id = share_row(rows, &row);
	if (id < 0 && facts->threads.count < MAX_ROWS) {
		id = (int32_t)facts->threads.count;
		VECTOR_PUSH(&facts->threads, row);
	}
	facts->losses[LOST_ROWS] += id < 0;
	*entry_to_replace(rows, row.tid) =
		(struct tid_row){row.tid, id, row.start_ns, .is_alive = id >= 0};
	return id;
}

void row_release(struct thread_rows *rows, int32_t id, pid_t tid, uint64_t end_ns)
{
	struct tid_row *known = tid_row(rows, tid);

	if (known && known->thread == id)
		known->is_alive = false;
	rows->facts->threads.items[id].end_ns = end_ns;
	if (id >= OWN_ROWS)
		VECTOR_PUSH(&rows->idle, id);
}

void row_set_totals(struct thread_facts *row, const struct thread_totals *earlier,
		    const struct thread_totals *own)
{
	row->totals = (struct thread_totals){
		earlier->user_ns + own->user_ns,
		earlier->system_ns + own->system_ns,
		earlier->voluntary_switches + own->voluntary_switches,
		earlier->forced_switches + own->forced_switches,
		earlier->wait_ns + own->wait_ns,
		earlier->unlock_ns + own->unlock_ns,
	};
}

/* A name that the thread only inherited says nothing about it. */
void row_set_name(struct thread_facts *row, const char *given, const char *comm,
		  const char *inherited_comm)
{
	if (given && *given)
		snprintf(row->name, sizeof(row->name), "%.*s", THREAD_NAME_BYTES - 1, given);
	else if (*comm && *inherited_comm && strncmp(comm, inherited_comm, COMM_BYTES) != 0)
		snprintf(row->name, sizeof(row->name), "%.*s", COMM_BYTES - 1, comm);
}

int32_t row_awaiting_exit(const struct thread_rows *rows, const struct image *image, pid_t tid)
{
	const struct tid_row *known = tid_row(rows, tid);

	return known && known->thread >= 0 && !known->exit_ns &&
			       known->start_ns >= image->start_ns &&
			       rows->facts->threads.items[known->thread].process == image->process
		       ? known->thread
		       : -1;
}
