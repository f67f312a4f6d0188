/* Reads the instructions around a stack sample: what memory did it use, and was it a busy-wait? */
#ifndef QPROF_SAMPLE_INSPECTION_H
#define QPROF_SAMPLE_INSPECTION_H

#include "dedicated/sample/standstill.h"
#include "lib/contract/registers.h"

/* The first byte of a line that was seen to change within a microsecond or two. */
struct change {
	uint64_t address; /* 0 for none */
	code_t variable;
};

struct touch {
	uint64_t address; /* 0 for none */
	code_t variable;  /* 0 unless it is static */
	code_t instruction;
	uint8_t bytes;
	bool writes, is_atomic, is_floating;
	bool is_in_own_frames;
	uint64_t written;     /* a bit for each byte from `address` on that this round writes */
	struct change change; /* only of a read */
};

/* How far a loop has got. */
struct rounds {
	code_t loop;   /* or 0 */
	int64_t count; /* from an unknown start */
};

struct inspection {
	uint64_t time_ns, pc;
	bool is_in_kernel; /* as far as can be told: it has just made a system call, or had a fault
			    */
	struct touch touch;
	struct rounds rounds; /* only around a store */
	int32_t spin_class;   /* 1 + the class of what it polls, or 0 */
	bool has_paused;
	/* If not 0, it spins only if the thread's last sample had this hash of its registers too.
	 */
	uint64_t kept_registers;
	struct quiet_loop quiet_loop;
};

/* `tail` is what native_unwind() made of the stack. The recording's lock guards a cache. */
struct inspection inspect_sample(const struct native_stack *stack,
				 const struct registers *registers, int32_t tail, uint64_t time_ns);

/* Is the stack in the loop of that class, or in what it calls? */
bool is_in_poll_loop(const struct facts *facts, int32_t tail, int32_t spin_class);

/* 1 + the class of what a quiet loop polls, given that it waits. */
int32_t inspect_standstill(struct address_space *space, struct quiet_loop loop);

/* 1 + the class of what a sleeping stack polls between its sleeps, or 0. */
int32_t inspect_sleep(struct address_space *space, int32_t tail, bool sleeps_again);

/* 1 + the class of what is polled around a call that yields; 0 for no call. */
int32_t inspect_yield(struct address_space *space, uint64_t return_address);

#endif
