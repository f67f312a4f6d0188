/* Turns a thread's registers and a copy of its stack into a tail of nodes. */
#ifndef QPROF_SAMPLE_NATIVE_H
#define QPROF_SAMPLE_NATIVE_H

#include "dedicated/sample/address_space.h"
#include "dedicated/symbols/unwind.h"
#include "lib/contract/registers.h"
#include "lib/contract/stack_parts.h"

/* The last frame of the path that a tail continues. */
enum known_frame {
	KNOWN_NONE,
	KNOWN_FUNCTION,
	KNOWN_BODY, /* of an OpenMP region or task */
	KNOWN_OTHER,
};

/* What is known of a stack without unwinding it. All zeros is nothing. */
struct known_stack {
	uint64_t bottom; /* the bounds of the thread's own */
	uint64_t top;
	bool has_switched_stacks;
	enum known_frame frame;
	uint64_t frame_sp;
	uint64_t body; /* the function, if the frame is KNOWN_BODY */
};

struct native_stack {
	struct address_space *space;
	pid_t memory_id;
	uint64_t pc, sp, fp, lr;
	bool pc_is_return;
	struct known_stack known;
	struct stack_copy parts;
	const uint8_t *bytes; /* of those parts, untrusted; or NULL */
};

struct unwound_stack {
	int32_t tail;
	bool is_rooted, is_cut;
};

/*
 * Like native_unwind(), but needs no lock and counts nothing. Fails unless every frame is in one of
 * these modules, at an address that has been unwound before.
 */
bool native_unwind_known(const struct native_stack *stack, struct facts *facts,
			 const struct atlas_entry *modules, size_t module_count,
			 struct unwound_stack *unwound);

/* Adds it to the counts of stacks, and returns its tail. Call it with the recording's lock. */
int32_t native_count(struct facts *facts, struct unwound_stack unwound);

/* These use one buffer, which the recording's lock guards. */

/* Reads the parts out of the process. Failure sets errno. */
bool native_read(struct native_stack *stack);

/* Makes the bytes a private copy. */
void native_keep(struct native_stack *stack);

/* The same tail, marked if the registers may be those of a page fault. */
int32_t native_mark_fault(struct facts *facts, int32_t tail, const struct registers *registers);

/* The frames from the one that runs the known frame inwards. */
int32_t native_unwind(const struct native_stack *stack);

/* The innermost frames that are in the copy, known or not. Returns how many. */
size_t native_innermost(const struct native_stack *stack, struct native_frame *frames,
			size_t capacity);

/* Continues a hash over the copy, from the stack pointer towards `end`. */
uint32_t native_hash(const struct native_stack *stack, uint32_t hash, uint64_t end);

#endif
