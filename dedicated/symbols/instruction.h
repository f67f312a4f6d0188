/* Machine instructions of x86-64 and AArch64, as far as the sampler cares, decoded by Capstone. */
#ifndef QPROF_SYMBOLS_INSTRUCTION_H
#define QPROF_SYMBOLS_INSTRUCTION_H

#include "lib/contract/registers.h"

#include <stdbool.h>
#include <stddef.h>

/* Beside the numbers of the general registers. */
enum {
	NO_REGISTER = -1,
	RESULT_REGISTER = 0, /* rax and x0 */
	FLAGS_REGISTER = GENERAL_REGISTERS,
	OTHER_REGISTER, /* any vector or system register */
	REGISTER_COUNT,
};

#define AARCH64_FRAME_REGISTER 29
#define AARCH64_STACK_REGISTER 31

#define REGISTER_BIT(number) ((int)(number) == NO_REGISTER ? 0 : 1ULL << (number))

struct elf_file;

/* A stretch of code. The bytes are untrusted. */
struct code_bytes {
	uint16_t machine; /* EM_X86_64 or EM_AARCH64; nothing else decodes */
	uint64_t address;
	const uint8_t *bytes;
	size_t count;
	const struct elf_file *file; /* that has the functions that it calls, or NULL */
};

/* base + (index << shift) + offset. */
struct sum {
	int64_t offset;
	int8_t base, index;
	uint8_t shift;
	enum {
		INDEX_WHOLE,
		INDEX_UNSIGNED_WORD,
		INDEX_SIGNED_WORD,
	} extension : 8;
};

#define CONSTANT(value) ((struct sum){(int64_t)(value), NO_REGISTER, NO_REGISTER, 0, INDEX_WHOLE})
#define REGISTER_PLUS(number, value)                                                               \
	((struct sum){(int64_t)(value), (int8_t)(number), NO_REGISTER, 0, INDEX_WHOLE})

enum flow {
	FLOW_ON,
	FLOW_PAUSE, /* tells the processor that this is a busy-wait */
	FLOW_SYSTEM_CALL,
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_LEAVE, /* a return, a trap, or a jump to an unknown place */
};

/* Each is followed by its opposite. */
enum condition {
	IF_EQUAL,
	IF_UNEQUAL,
	IF_LESS,
	IF_NOT_LESS,
	IF_GREATER,
	IF_NOT_GREATER,
	IF_BELOW,
	IF_NOT_BELOW,
	IF_ABOVE,
	IF_NOT_ABOVE,
	IF_NEGATIVE,
	IF_NOT_NEGATIVE,
	IF_UNKNOWN,
};

enum operation {
	OPERATION_OTHER,
	OPERATION_SET,     /* `result` becomes the left operand */
	OPERATION_COMPARE, /* the flags, or its own branch, follow left - right */
	OPERATION_TEST,    /* likewise left & right */
};

struct memory_use {
	struct sum address; /* of the registers before the instruction */
	uint8_t bytes;
	bool loads, stores; /* neither if it has no address that is known */
	bool is_atomic;
	bool swaps;       /* an atomic exchange, with or without a comparison */
	bool is_floating; /* it is of a floating-point or vector register */
};

struct instruction {
	uint64_t address, next;
	uint64_t target;        /* of a branch, jump or call; 0 if it is not direct */
	uint64_t reads, writes; /* sets of REGISTER_BIT(), without those of the memory's address */
	enum flow flow;
	enum condition condition;
	enum operation operation;
	int8_t result;
	uint8_t operand_bytes;
	struct sum left, right;
	struct memory_use memory;
	bool has_other_effects; /* on memory that `memory` does not describe */
	bool pushes, pops;      /* x86-64 */
	bool returns;
};

/* Not for two threads at once. */
bool instruction_at(const struct code_bytes *code, uint64_t address, struct instruction *decoded);
bool instruction_in(const struct elf_file *file, uint64_t address, struct instruction *decoded);

/*
 * Finds the starts of the instructions before `address`, the nearest first, and returns how many.
 * On x86-64 a sweep falls into step within a few instructions, so the code should begin well
 * before.
 */
size_t instructions_before(const struct code_bytes *code, uint64_t address, uint64_t *starts,
			   size_t capacity);

uint64_t sum_registers(struct sum sum);
uint64_t sum_value(struct sum sum, const struct registers *registers);

static inline bool sums_are_equal(struct sum one, struct sum other)
{
	return one.offset == other.offset && one.base == other.base && one.index == other.index &&
	       one.shift == other.shift;
}

static inline bool uses_memory(const struct instruction *instruction)
{
	return instruction->memory.loads || instruction->memory.stores;
}

#endif
