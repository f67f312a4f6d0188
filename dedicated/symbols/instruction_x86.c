#include "dedicated/symbols/decoders.h"
#include "lib/common/memory.h"

#include <string.h>

static int8_t number_of(unsigned name)
{
	static const x86_reg names[][5] = {
		[X86_RAX] = {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
		[X86_RDX] = {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
		[X86_RCX] = {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
		[X86_RBX] = {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
		[X86_RSI] = {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
		[X86_RDI] = {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
		[X86_RBP] = {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
		[X86_RSP] = {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
	};
	static const x86_reg eighths[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};

	if (name == X86_REG_INVALID || name == X86_REG_RIP || name == X86_REG_RIZ)
		return NO_REGISTER;
	for (size_t number = 0; number < ARRAY_LENGTH(names); number++) {
		for (size_t width = 0; width < ARRAY_LENGTH(names[0]); width++) {
			if (names[number][width] == name)
				return (int8_t)number;
		}
	}
	for (size_t width = 0; width < ARRAY_LENGTH(eighths); width++) {
		if (name - eighths[width] < 8)
			return (int8_t)(X86_R8 + name - eighths[width]);
	}
	return name == X86_REG_EFLAGS ? FLAGS_REGISTER : OTHER_REGISTER;
}

static bool is_one_of(unsigned id, const x86_insn *ids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (ids[i] == id)
			return true;
	}
	return false;
}

#define IS_ONE_OF(id, ...)                                                                         \
	is_one_of(id, (const x86_insn[]){__VA_ARGS__},                                             \
		  sizeof((x86_insn[]){__VA_ARGS__}) / sizeof(x86_insn))

/* Fails for thread-local memory, and for a vector of addresses. */
static bool read_address(const x86_op_mem *operand, uint64_t next, struct sum *sum)
{
	*sum = (struct sum){operand->disp, number_of(operand->base), number_of(operand->index),
			    (uint8_t)__builtin_ctz((unsigned)operand->scale | 8), INDEX_WHOLE};
	if (operand->base == X86_REG_RIP)
		sum->offset = (int64_t)((uint64_t)sum->offset + next);
	return operand->segment != X86_REG_FS && operand->segment != X86_REG_GS &&
	       sum->base < GENERAL_REGISTERS && sum->index < GENERAL_REGISTERS;
}

/* Capstone takes many stores for loads. A first operand is written, but for these. */
static bool only_reads_first_operand(const cs_insn *raw)
{
	if (raw->mnemonic[0] == 'f')
		return !strstr(raw->mnemonic, "st");
	return IS_ONE_OF(raw->id, X86_INS_CMP, X86_INS_TEST, X86_INS_BT, X86_INS_PUSH, X86_INS_CALL,
			 X86_INS_JMP, X86_INS_MUL, X86_INS_IMUL, X86_INS_DIV, X86_INS_IDIV,
			 X86_INS_LDMXCSR, X86_INS_VLDMXCSR);
}

static void describe_memory(const cs_insn *raw, const cs_x86_op *operand,
			    struct instruction *decoded)
{
	const cs_x86 *x86 = &raw->detail->x86;
	struct memory_use *memory = &decoded->memory;
	bool is_locked = x86->prefix[0] == X86_PREFIX_LOCK || raw->id == X86_INS_XCHG;
	bool is_string = x86->opcode[0] >= 0xa4 && x86->opcode[0] <= 0xaf;

	if (IS_ONE_OF(raw->id, X86_INS_LEA, X86_INS_NOP) || strstr(raw->mnemonic, "prefetch"))
		return;
	if (is_string || !read_address(&operand->mem, decoded->next, &memory->address)) {
		memory->address = CONSTANT(0);
		decoded->has_other_effects = true;
		return;
	}
	memory->bytes = operand->size;
	memory->is_atomic = is_locked;
	memory->stores = is_locked || (operand == x86->operands && !only_reads_first_operand(raw));
	memory->loads = !memory->stores || !strstr(raw->mnemonic, "mov");
	memory->swaps = is_locked && IS_ONE_OF(raw->id, X86_INS_XCHG, X86_INS_CMPXCHG, X86_INS_BTS);
}

static void describe_registers(const cs_insn *raw, struct instruction *decoded)
{
	const cs_detail *detail = raw->detail;

	for (int i = 0; i < detail->regs_read_count; i++)
		decoded->reads |= REGISTER_BIT(number_of(detail->regs_read[i]));
	for (int i = 0; i < detail->regs_write_count; i++)
		decoded->writes |= REGISTER_BIT(number_of(detail->regs_write[i]));
	for (int i = 0; i < detail->x86.op_count; i++) {
		const cs_x86_op *operand = &detail->x86.operands[i];
		uint64_t bit =
			operand->type == X86_OP_REG ? REGISTER_BIT(number_of(operand->reg)) : 0;

		decoded->reads |= operand->access == CS_AC_WRITE ? 0 : bit;
		decoded->writes |= operand->access & CS_AC_WRITE ? bit : 0;
	}
	if (IS_ONE_OF(raw->id, X86_INS_CMP, X86_INS_TEST))
		decoded->writes = REGISTER_BIT(FLAGS_REGISTER);
	if (raw->id == X86_INS_CMPXCHG) {
		decoded->reads |= REGISTER_BIT(X86_RAX);
		decoded->writes = REGISTER_BIT(X86_RAX) | REGISTER_BIT(FLAGS_REGISTER);
	}
}

static enum condition condition_of(unsigned id)
{
	static const x86_insn branches[] = {X86_INS_JE, X86_INS_JNE, X86_INS_JL, X86_INS_JGE,
					    X86_INS_JG, X86_INS_JLE, X86_INS_JB, X86_INS_JAE,
					    X86_INS_JA, X86_INS_JBE, X86_INS_JS, X86_INS_JNS};
	enum condition condition = IF_EQUAL;

	while (condition < IF_UNKNOWN && branches[condition] != id)
		condition++;
	return condition;
}

static void describe_flow(csh handle, const cs_insn *raw, struct instruction *decoded)
{
	const cs_x86_op *operand = raw->detail->x86.operands;
	bool jumps = cs_insn_group(handle, raw, CS_GRP_JUMP);

	if ((jumps || raw->id == X86_INS_CALL) && operand->type == X86_OP_IMM)
		decoded->target = (uint64_t)operand->imm;
	if (raw->id == X86_INS_CALL) {
		decoded->flow = FLOW_CALL;
	} else if (raw->id == X86_INS_SYSCALL) {
		decoded->flow = FLOW_SYSTEM_CALL;
	} else if (raw->id == X86_INS_PAUSE) {
		decoded->flow = FLOW_PAUSE;
	} else if (jumps && decoded->target) {
		decoded->flow = raw->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
		decoded->condition = condition_of(raw->id);
		decoded->reads |= raw->id == X86_INS_JMP ? 0 : REGISTER_BIT(FLAGS_REGISTER);
	} else if (jumps ||
		   IS_ONE_OF(raw->id, X86_INS_RET, X86_INS_UD2, X86_INS_INT3, X86_INS_HLT)) {
		decoded->flow = FLOW_LEAVE;
	}
}

static bool read_value(const cs_x86_op *operand, struct sum *sum)
{
	if (operand->type == X86_OP_IMM)
		*sum = CONSTANT(operand->imm);
	else if (operand->type == X86_OP_REG && number_of(operand->reg) < GENERAL_REGISTERS)
		*sum = REGISTER_PLUS(number_of(operand->reg), 0);
	else
		return false;
	return true;
}

static enum operation read_operation(const cs_insn *raw, struct instruction *decoded)
{
	const cs_x86_op *operands = raw->detail->x86.operands;
	struct sum *left = &decoded->left;
	struct sum *right = &decoded->right;

	if (raw->detail->x86.op_count == 0 || !read_value(&operands[0], left))
		return OPERATION_OTHER;
	decoded->result = left->base;
	decoded->operand_bytes = operands[0].size;
	if (IS_ONE_OF(raw->id, X86_INS_INC, X86_INS_DEC)) {
		left->offset = raw->id == X86_INS_INC ? 1 : -1;
		return OPERATION_SET;
	}
	if (raw->id == X86_INS_LEA)
		return read_address(&operands[1].mem, decoded->next, left) ? OPERATION_SET
									   : OPERATION_OTHER;
	if (raw->detail->x86.op_count != 2 || !read_value(&operands[1], right))
		return OPERATION_OTHER;
	if (IS_ONE_OF(raw->id, X86_INS_CMP, X86_INS_TEST, X86_INS_AND))
		return raw->id == X86_INS_CMP ? OPERATION_COMPARE : OPERATION_TEST;
	if (IS_ONE_OF(raw->id, X86_INS_MOV, X86_INS_MOVABS))
		*left = *right;
	else if (raw->id == X86_INS_XOR && left->base == right->base)
		*left = CONSTANT(0);
	else if (raw->id == X86_INS_ADD)
		*left = (struct sum){right->offset, left->base, right->base, 0, INDEX_WHOLE};
	else if (raw->id == X86_INS_SUB && right->base == NO_REGISTER)
		left->offset = -right->offset;
	else
		return OPERATION_OTHER;
	return OPERATION_SET;
}

void describe_x86(csh handle, const cs_insn *raw, struct instruction *decoded)
{
	const cs_x86 *x86 = &raw->detail->x86;

	describe_registers(raw, decoded);
	describe_flow(handle, raw, decoded);
	for (int i = 0; i < x86->op_count; i++) {
		if (x86->operands[i].type == X86_OP_MEM)
			describe_memory(raw, &x86->operands[i], decoded);
	}
	decoded->operation = read_operation(raw, decoded);
	if (decoded->operation == OPERATION_SET)
		decoded->reads = sum_registers(decoded->left);
	decoded->returns = raw->id == X86_INS_RET && x86->op_count == 0;
	decoded->pushes = raw->id == X86_INS_PUSH;
	decoded->pops = raw->id == X86_INS_POP || raw->id == X86_INS_LEAVE;
	decoded->has_other_effects |= decoded->pushes || decoded->pops ||
				      IS_ONE_OF(raw->id, X86_INS_RDTSC, X86_INS_RDTSCP);
}
