#include "lib/runtime/seccomp_filter.h"

#include <linux/audit.h>

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif
#define CALL_WORDS (sizeof(struct seccomp_data) / sizeof(uint32_t))

/* The kernel has not checked the filter yet, so every index is kept in bounds. */
struct machine {
	union {
		struct seccomp_data data;
		uint32_t words[CALL_WORDS];
	} call;
	uint32_t a;
	uint32_t x;
	uint32_t memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step)
{
	switch (BPF_MODE(step.code)) {
	case BPF_ABS:
		return machine->call.words[step.k / sizeof(uint32_t) % CALL_WORDS];
	case BPF_MEM:
		return machine->memory[step.k % BPF_MEMWORDS];
	case BPF_LEN:
		return sizeof(machine->call);
	default:
		return step.k;
	}
}

static uint32_t calculate(uint32_t a, uint16_t operation, uint32_t operand)
{
	switch (operation) {
	case BPF_ADD:
		return a + operand;
	case BPF_SUB:
		return a - operand;
	case BPF_MUL:
		return a * operand;
	case BPF_DIV:
		return a / operand;
	case BPF_AND:
		return a & operand;
	case BPF_OR:
		return a | operand;
	case BPF_XOR:
		return a ^ operand;
	case BPF_LSH:
		return a << operand % 32;
	case BPF_RSH:
		return a >> operand % 32;
	default:
		return -a;
	}
}

static uint32_t steps_to_skip(uint32_t a, struct sock_filter step, uint32_t operand)
{
	switch (BPF_OP(step.code)) {
	case BPF_JEQ:
		return a == operand ? step.jt : step.jf;
	case BPF_JGT:
		return a > operand ? step.jt : step.jf;
	case BPF_JGE:
		return a >= operand ? step.jt : step.jf;
	case BPF_JSET:
		return a & operand ? step.jt : step.jf;
	default:
		return step.k;
	}
}

uint32_t seccomp_filter_run(const struct sock_filter *code, size_t length, long number,
			    const uint64_t arguments[6])
{
	struct machine machine = {.call.data = {.nr = (int)number, .arch = ARCHITECTURE}};

	__builtin_memcpy(machine.call.data.args, arguments, sizeof(machine.call.data.args));
	for (size_t i = 0; i < length; i++) {
		struct sock_filter step = code[i];
		uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;

		switch (BPF_CLASS(step.code)) {
		case BPF_LD:
			machine.a = load(&machine, step);
			break;
		case BPF_LDX:
			machine.x = load(&machine, step);
			break;
		case BPF_ST:
			machine.memory[step.k % BPF_MEMWORDS] = machine.a;
			break;
		case BPF_STX:
			machine.memory[step.k % BPF_MEMWORDS] = machine.x;
			break;
		case BPF_ALU:
			if (BPF_OP(step.code) == BPF_DIV && !operand)
				return SECCOMP_RET_KILL_THREAD;
			machine.a = calculate(machine.a, BPF_OP(step.code), operand);
			break;
		case BPF_JMP:
			i += steps_to_skip(machine.a, step, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
		default:
			if (BPF_MISCOP(step.code) == BPF_TAX)
				machine.x = machine.a;
			else
				machine.a = machine.x;
		}
	}
	return SECCOMP_RET_KILL_THREAD;
}
