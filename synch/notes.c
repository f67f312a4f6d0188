#include "synch/notes.h"

#include "lib/runtime/sandbox.h"

#define SET_BITS 10
#define WAYS 8

/*
 * Every access is relaxed. The wait that follows orders a note before its reader, and a note that
 * is torn, or left on a board that has changed hands, only leaves one wait's waker unknown or
 * mistaken.
 */
struct board {
	_Alignas(CACHE_LINE_BYTES) uint32_t listeners;
	uint32_t tid;
	uint64_t object;
	uint64_t time_ns;
	uint64_t broadcast_site;
};

/*
 * An object takes a board at its first wait, and keeps it until another needs it. So waits on
 * unrelated objects write no line in common. The last way is for those that find a set all in use.
 */
static _Alignas(CACHE_LINE_BYTES) uint64_t owners[1 << SET_BITS][WAYS];
static struct board boards[WAYS + 1][1 << SET_BITS];

static unsigned set_of(const volatile void *object)
{
	return hash_step(0, (uint64_t)object) >> (64 - SET_BITS);
}

/* WAYS if it owns none. Ways fill from the first, and never empty. */
static unsigned way_of(unsigned set, uint64_t object)
{
	for (unsigned way = 0; way < WAYS; way++) {
		uint64_t owner = LOAD(owners[set][way]);

		if (owner == object)
			return way;
		if (!owner)
			break;
	}
	return WAYS;
}

static struct board *board_of(const volatile void *object)
{
	unsigned set = set_of(object);

	return &boards[way_of(set, (uint64_t)object)][set];
}

/* A way that was never used, or else the idle one that has had no note for the longest. */
static unsigned spare_way(unsigned set)
{
	unsigned spare = WAYS;

	for (unsigned way = 0; way < WAYS; way++) {
		if (!LOAD(owners[set][way]))
			return way;
	}
	for (unsigned way = 0; way < WAYS; way++) {
		const struct board *board = &boards[way][set];

		if (!LOAD(board->listeners) &&
		    (spare == WAYS || LOAD(board->time_ns) < LOAD(boards[spare][set].time_ns)))
			spare = way;
	}
	return spare;
}

/* Threads that come for one object together choose the same way, and the loser looks again. */
static unsigned take_way(unsigned set, uint64_t object)
{
	for (;;) {
		unsigned spare = spare_way(set);
		uint64_t owner = spare < WAYS ? LOAD(owners[set][spare]) : 0;
		unsigned way = way_of(set, object);

		if (way < WAYS || spare == WAYS)
			return way;
		if (__atomic_compare_exchange_n(&owners[set][spare], &owner, object, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return spare;
	}
}

static void write_note(struct board *board, const volatile void *object, uint64_t time_ns,
		       uint64_t broadcast_site)
{
	const struct thread *self = thread_self();

	STORE(board->tid, self ? self->tid : 0);
	STORE(board->object, (uint64_t)object);
	STORE(board->time_ns, time_ns);
	STORE(board->broadcast_site, broadcast_site);
}

void note_leave_at(const volatile void *object, uint64_t time_ns)
{
	struct board *board = board_of(object);

	if (LOAD(board->listeners))
		write_note(board, object, time_ns, 0);
}

void note_broadcast(const volatile void *object, uint64_t site)
{
	struct board *board = board_of(object);

	if (LOAD(board->listeners))
		write_note(board, object, sandbox_now_ns(), site);
}

void note_leave(const volatile void *object)
{
	note_broadcast(object, 0);
}

struct board *note_listen(const volatile void *object)
{
	unsigned set = set_of(object);
	unsigned way = way_of(set, (uint64_t)object);
	struct board *board = &boards[way < WAYS ? way : take_way(set, (uint64_t)object)][set];

	__atomic_fetch_add(&board->listeners, 1, __ATOMIC_RELAXED);
	return board;
}

struct note note_collect(struct board *board, const volatile void *object, uint64_t since_ns)
{
	struct note note = {LOAD(board->tid), LOAD(board->time_ns), LOAD(board->broadcast_site)};
	bool applies = LOAD(board->object) == (uint64_t)object && note.time_ns >= since_ns;

	__atomic_fetch_sub(&board->listeners, 1, __ATOMIC_RELAXED);
	return applies ? note : (struct note){0};
}
