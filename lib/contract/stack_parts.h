/* How much of a native stack is copied for unwinding, by the thread itself or by the sampler. */
#ifndef QPROF_CONTRACT_STACK_PARTS_H
#define QPROF_CONTRACT_STACK_PARTS_H

#include <stdint.h>

#define MAX_CAPTURE_BYTES (256U << 10)
#define CAPTURE_ROOT_BYTES (64U << 10)
/* Enough of the stack above a shadow frame to step out of its function. */
#define HOST_FRAME_BYTES 8192
/* Frames this close are taken to be on one stack, where its bounds are unknown. */
#define SAME_STACK_BYTES 6144

/* The parts of a stack that were copied: its top and, straight after that, a deep one's root. */
struct stack_copy {
	uint64_t top_address;
	uint64_t root_address;
	uint32_t top_bytes;
	uint32_t root_bytes;
	uint32_t page; /* of a copy in the region */
};

/* What is worth copying of the stack from `low` to `high`, given the top shadow frame's `sp`. */
static inline struct stack_copy stack_copy_plan(uint64_t low, uint64_t high, uint64_t shadow_sp)
{
	if (shadow_sp >= low && shadow_sp < high - HOST_FRAME_BYTES)
		high = (shadow_sp + HOST_FRAME_BYTES) & ~7ULL;
	if (high - low <= MAX_CAPTURE_BYTES)
		return (struct stack_copy){.top_address = low, .top_bytes = high - low};
	return (struct stack_copy){low, high - CAPTURE_ROOT_BYTES,
				   MAX_CAPTURE_BYTES - CAPTURE_ROOT_BYTES, CAPTURE_ROOT_BYTES, 0};
}

#endif
