/* The functions of C libraries and OpenMP runtimes that tell what a thread is doing. */
#ifndef QPROF_SYMBOLS_LANDMARKS_H
#define QPROF_SYMBOLS_LANDMARKS_H

#include "dedicated/symbols/unwind.h"
#include "lib/contract/profile.h"

enum landmark_type {
	LANDMARK_NONE,
	LANDMARK_WAIT,
	LANDMARK_HIDDEN_LOCK, /* the C library's own, such as malloc's */
	LANDMARK_UNLOCK,
	LANDMARK_THREAD_ENTRY,
	LANDMARK_STACK_BASE,    /* of one of the stacks that Go's threads switch between */
	LANDMARK_PARKING,       /* where Go keeps a thread that it has no use for */
	LANDMARK_BODY,          /* of an OpenMP construct */
	LANDMARK_PARALLEL,      /* opens a region, and waits for its end */
	LANDMARK_LLVM_PARALLEL, /* likewise, and it waits unless it is in a LANDMARK_RUNTIME */
	LANDMARK_SPIN,
	LANDMARK_INVOKER, /* calls a region's body */
	LANDMARK_RUNTIME, /* any other function of an OpenMP runtime */
};

struct landmark {
	uint8_t type;
	uint8_t kind; /* of the object that a LANDMARK_WAIT is for */
};

enum library {
	LIBRARY_NONE,
	LIBRARY_C,
	LIBRARY_OPENMP,
};

/* What is known of one address of code. */
struct bearings {
	uint64_t start; /* of its function; 0 if unknown */
	uint64_t end;
	/* Of the call that ends there, or 0: a region's body, or a critical section's variable. */
	uint64_t argument;
	uint64_t
		unlock; /* if that call takes a lock, the end of the next that releases one; or 0 */
	struct landmark own;
	/* What a call that ends there leads to. That shows even a function that has jumped on. */
	struct landmark callee;
	int8_t lock_register; /* in a spinlock's loop, what holds its address; or NO_REGISTER */
	uint8_t library;
	bool is_named;
	bool may_spin; /* it follows a processor's hint to spin, or this processor's loops have none
			*/
};

struct bearings landmarks_bearings(struct unwind_table *table, uint64_t address);

/* Whether the variable at `address` is the lock of a named OpenMP critical section. */
bool landmarks_is_critical(struct unwind_table *table, uint64_t address);

#endif
