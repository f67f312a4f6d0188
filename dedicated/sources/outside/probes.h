/*
 * Takes the registers and stack of a running thread from the kernel, with a software perf event.
 *
 * The event is off until a sample is asked for, and turns itself off after one. A clock that ran on
 * would be set and cancelled at each of the thread's context switches, and would not show all
 * threads at one moment.
 */
#ifndef QPROF_SOURCES_OUTSIDE_PROBES_H
#define QPROF_SOURCES_OUTSIDE_PROBES_H

#include "dedicated/sample/native.h"
#include "lib/contract/registers.h"

#if defined(__x86_64__)
/* ax, bx, cx, dx, si, di, bp, sp, ip, flags, and r8 to r15 */
#define PROBE_REGISTER_MASK 0xff03ffULL
enum probe_register {
	PROBE_CX = 2,
	PROBE_ARGUMENT_2 = 3,
	PROBE_ARGUMENT_1 = 4,
	PROBE_ARGUMENT_0 = 5,
	PROBE_FP = 6,
	PROBE_SP = 7,
	PROBE_PC = 8,
	PROBE_FLAGS = 9,
	PROBE_REGISTERS = 18,
};
#elif defined(__aarch64__)
/* x0 to x30, sp and pc */
#define PROBE_REGISTER_MASK 0x1ffffffffULL
enum probe_register {
	PROBE_ARGUMENT_0 = 0,
	PROBE_ARGUMENT_1 = 1,
	PROBE_ARGUMENT_2 = 2,
	PROBE_CALL_NUMBER = 8,
	PROBE_FP = 29,
	PROBE_LR = 30,
	PROBE_SP = 31,
	PROBE_PC = 32,
	PROBE_REGISTERS = 33,
};
#endif

struct probe_sample {
	uint64_t moment_ns; /* for which it was asked */
	uint64_t registers[PROBE_REGISTERS];
	bool is_in_kernel;
	const uint8_t *stack; /* from the stack pointer up, until the next probes_take() */
	uint32_t stack_bytes;
};

/* Those of one process. All zeros is none. The recording's lock guards them all. */
struct probes {
	VECTOR(struct probe) open;
	int refusal; /* the errno value for which a thread had none, or 0 */
	uint64_t retry_ns;
	uint64_t moment_ns;   /* of the latest request */
	bool are_seldom_used; /* so each is closed once it has answered */
};

/* 0, or the errno value with which the kernel refuses to sample the thread. */
int probes_try(pid_t tid);

/* Asks for a sample as soon as the thread has run a little further. False if none is to come. */
bool probes_request(struct probes *probes, pid_t tid, uint64_t moment_ns);

/* The oldest sample that has come. */
bool probes_take(struct probes *probes, pid_t tid, struct probe_sample *sample);

/* The sample as the unwinder takes it. */
struct native_stack probe_stack(const struct probe_sample *sample, struct address_space *space,
				pid_t memory_id);

struct registers probe_registers(const struct probe_sample *sample);

/* Closes those that have had no use for a while. */
void probes_tidy(struct probes *probes, uint64_t time_ns);
void probes_close(struct probes *probes);

#endif
