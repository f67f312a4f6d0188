/* Walks a copy of a thread's stack by the call-frame information of its modules. */
#ifndef QPROF_SYMBOLS_UNWIND_H
#define QPROF_SYMBOLS_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One module's call-frame information. Separate from struct binary: another thread uses it. */
struct unwind_table;

/* Arguments as for binary_open(). Never NULL; reads the file on first use. */
struct unwind_table *unwind_table_open(const char *path, const char *build_id);
void unwind_table_close(struct unwind_table *table);
void unwind_table_rename(struct unwind_table *table, const char *path);

struct unwind_request {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;       /* rbp or x29; 0 if unknown, as for a thread asleep in a system call */
	uint64_t lr;       /* x30; 0 if unknown */
	bool pc_is_return; /* pc follows a call, rather than being about to run */
	const uint8_t *stack;   /* untrusted: the thread's memory from stack_address up */
	uint64_t stack_address; /* sp, or lower by the red zone */
	size_t stack_bytes;
	/* Of a stack too deep to copy whole, the outermost part. */
	const uint8_t *root;
	uint64_t root_address;
	size_t root_bytes;
	/* Reads what lies between or beyond those, or is NULL. Returns the number of bytes. */
	size_t (*read_memory)(void *process, uint64_t address, void *buffer, size_t bytes);
	/* The frames above these are known, so reaching either counts as the root. Each may be 0.
	 */
	uint64_t known_sp;
	uint64_t known_function;
	/* The table for `pc` and its module's load bias, or NULL. */
	struct unwind_table *(*find_table)(void *process, uint64_t pc, uint64_t *bias);
	void *process;
};

struct native_frame {
	uint64_t pc; /* inside the instruction: a return address less one. 0 for frames left out */
	uint64_t sp; /* the stack pointer in this frame */
};

/* Fills `frames`, innermost first. `rooted` tells whether the last is the thread's outermost. */
size_t unwind_stack(const struct unwind_request *request, struct native_frame *frames,
		    size_t capacity, bool *rooted);

/*
 * Likewise, but only by the rules that earlier walks have worked out, and within the copy. Several
 * threads may do so at once, beside one in unwind_stack(). Returns 0 unless it reaches the root.
 */
size_t unwind_known_stack(const struct unwind_request *request, struct native_frame *frames,
			  size_t capacity);

#endif
