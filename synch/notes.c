#include "synch/notes.h"

#include "lib/runtime/sandbox.h"

#define BOARD_BITS 9

/*
 * Every access is relaxed. The wait that follows orders a note before its reader, and a note that
 * is torn or overwritten by another object's only leaves one wait's waker unknown or mistaken.
 */
static struct board {
	_Alignas(CACHE_LINE_BYTES) uint32_t listeners;
	uint32_t tid;
	uint64_t object;
	uint64_t time_ns;
} boards[1 << BOARD_BITS];

static struct board *board_of(const volatile void *object)
{
	return &boards[hash_step(0, (uint64_t)object) >> (64 - BOARD_BITS)];
}

void note_leave_at(const volatile void *object, uint64_t time_ns)
{
	struct board *board = board_of(object);

	if (!LOAD(board->listeners))
		return;

	const struct thread *self = thread_self();

	STORE(board->tid, self ? self->tid : 0);
	STORE(board->object, (uint64_t)object);
	STORE(board->time_ns, time_ns);
}

void note_leave(const volatile void *object)
{
	if (LOAD(board_of(object)->listeners))
		note_leave_at(object, sandbox_now_ns());
}

void note_listen(const volatile void *object)
{
	__atomic_fetch_add(&board_of(object)->listeners, 1, __ATOMIC_RELAXED);
}

struct note note_collect(const volatile void *object, uint64_t since_ns)
{
	struct board *board = board_of(object);
	struct note note = {LOAD(board->tid), LOAD(board->time_ns)};
	bool applies = LOAD(board->object) == (uint64_t)object && note.time_ns >= since_ns;

	__atomic_fetch_sub(&board->listeners, 1, __ATOMIC_RELAXED);
	return applies ? note : (struct note){0};
}
