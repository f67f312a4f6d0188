/*
 * Finds busy-waits that call functions or keep their values on the stack. Such a loop has a quiet
 * way round. Ticks find its thread at one place again with the same registers and stack, or find
 * that its calls' results keep it in the loop.
 */
#ifndef QPROF_SAMPLE_STANDSTILL_H
#define QPROF_SAMPLE_STANDSTILL_H

#include "dedicated/sample/native.h"
#include "dedicated/symbols/poll_loop.h"
#include "dedicated/symbols/quiet_way.h"

#define REMEMBERED_POSES 32

/* Two hashes, as far out as the loop's frame. */
struct pose {
	uint32_t place; /* of the instruction and its callers; 0 if the state is not known */
	uint32_t state; /* of the registers and the stack */
};

struct quiet_loop {
	code_t last; /* its highest instruction; 0 if the sample is in no such loop */
	enum way_locking locking;
	struct pose pose;
	enum poll_course course; /* POLL_MAY_STAY if the registers do not tell */
};

/* A thread's samples since it was last seen outside the loop, or with another state. */
struct standstill {
	code_t loop;
	unsigned count;
	struct pose poses[REMEMBERED_POSES];
};

/*
 * `asking` and `swap` are of the sample's place. It looks only while some thread has lately had the
 * same registers twice, or been about to go round such a loop again.
 */
struct quiet_loop standstill_loop(const struct native_stack *stack,
				  const struct registers *registers, const struct poll_loop *asking,
				  struct swap swap);

/*
 * A loop that takes a lock may keep its progress in what that guards, which mostly lies beside it.
 * So its state is known only from a sample that shows the lock's address, or else 0.
 */
void standstill_add_guarded(struct quiet_loop *loop, pid_t memory_id, uint64_t lock);

/* Takes a thread's next sample. Returns whether it is in a loop that is known to wait. */
bool standstill_note(struct facts *facts, struct standstill *standstill, struct quiet_loop loop);

#endif
