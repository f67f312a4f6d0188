/* Recognizes loops that only watch memory until another thread changes it. */
#ifndef QPROF_SYMBOLS_POLL_LOOP_H
#define QPROF_SYMBOLS_POLL_LOOP_H

#include "dedicated/symbols/instruction.h"

#define MOST_POLL_EXITS 3

/* A branch on what the loop has read. */
struct poll_exit {
	enum {
		EXIT_UNKNOWN, /* the registers at the interrupt do not say which way it goes */
		EXIT_BY_FLAGS,
		EXIT_BY_OPERANDS,
	} told;
	enum condition stays;
	enum operation operation;
	uint8_t operand_bytes;
	struct sum left, right;
};

struct poll_loop {
	uint64_t instruction;   /* the one that reads the word; 0 if there is no such loop */
	struct memory_use word; /* `loads` is false if its address is not in the registers */
	bool is_lock;        /* it ends by winning an atomic exchange, or when its ticket is up */
	bool is_barrier;     /* the thread counts itself in before it */
	uint64_t start, end; /* of its code; both 0 if other code lies among it */
	uint64_t last;       /* its highest instruction */
	uint64_t changed;    /* the registers that it writes */
	uint64_t compared;   /* those that it only reads */
	int exit_count;
	struct poll_exit exits[MOST_POLL_EXITS];
};

/* A loop through `pc` that computes nothing: only a change of memory, or a count, can end it. */
struct poll_loop poll_loop_at(const struct code_bytes *code, uint64_t pc);

/* What the code watches that has just paused, or called a function that did. */
struct poll_loop poll_loop_after_pause(const struct code_bytes *code, uint64_t pc);

/*
 * A loop that carries nothing from round to round, and may end on what its calls return. Whether
 * those do any work is not looked into. With `has_paused`, the call before `pc` only passes time.
 */
struct poll_loop poll_loop_with_calls(const struct code_bytes *code, uint64_t pc, bool has_paused);

enum poll_course {
	POLL_LEAVES, /* the thread is only passing through */
	POLL_MAY_STAY,
	POLL_STAYS,
};

/* Of a loop that has not paused, given the registers at that place. */
enum poll_course poll_loop_course(const struct poll_loop *loop, const struct registers *registers);

/* Where an atomic exchange has left what the word held. All zeros is none. */
struct swap {
	int8_t result;
	uint8_t bytes;
};

struct swap swap_before(const struct code_bytes *code, uint64_t pc);

/* A try for a hand-made lock finds 1 if it is taken, and 0 if it was free. */
enum poll_course swap_course(struct swap swap, const struct registers *registers);

#endif
