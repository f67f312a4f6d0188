/* A running thread's registers, from which the sampler works out what memory it was using. */
#ifndef QPROF_CONTRACT_REGISTERS_H
#define QPROF_CONTRACT_REGISTERS_H

#include <stdint.h>

#define GENERAL_REGISTERS 32

/* DWARF's numbers. On AArch64 they are x0 to x30, and then sp. */
enum x86_register {
	X86_RAX,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8, /* up to r15 */
};

/* x86-64 sets it in a fault, and when it interrupts a repeated string instruction. */
#define RESUME_FLAG (1 << 16)

struct registers {
	uint64_t general[GENERAL_REGISTERS];
	uint64_t flags; /* x86-64 only */
};

#endif
