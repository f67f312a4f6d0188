/* Capstone 4 is often wrong about which operands are written, so that follows from the mnemonic. */
#include "dedicated/symbols/decoders.h"
#include "dedicated/symbols/text.h"

#include <string.h>

#define LINK_REGISTER 30

static int8_t number_of(unsigned name)
{
	if (name - ARM64_REG_X0 <= 28)
		return (int8_t)(name - ARM64_REG_X0);
	if (name - ARM64_REG_W0 <= 30)
		return (int8_t)(name - ARM64_REG_W0);
	switch (name) {
	case ARM64_REG_X29:
		return 29;
	case ARM64_REG_X30:
		return LINK_REGISTER;
	case ARM64_REG_SP:
		return AARCH64_STACK_REGISTER;
	case ARM64_REG_INVALID:
	case ARM64_REG_XZR:
	case ARM64_REG_WZR:
		return NO_REGISTER;
	default:
		return OTHER_REGISTER;
	}
}

static uint8_t bytes_of(csh handle, const cs_arm64_op *operand)
{
	static const char letters[] = "bhwsxdqv";
	static const uint8_t bytes[] = {1, 2, 4, 4, 8, 8, 16, 16};
	const char *name = operand->type == ARM64_OP_REG ? cs_reg_name(handle, operand->reg) : NULL;
	const char *letter = name && strcmp(name, "sp") != 0 ? strchr(letters, *name) : NULL;

	return letter && *letter ? bytes[letter - letters] : 8;
}

static bool is_any(const cs_insn *raw, const char *const *mnemonics)
{
	while (*mnemonics && strcmp(raw->mnemonic, *mnemonics) != 0)
		mnemonics++;
	return *mnemonics;
}

#define IS_ANY(raw, ...) is_any(raw, (const char *const[]){__VA_ARGS__, NULL})

static bool is_exclusive_store(const cs_insn *raw)
{
	return starts_with(raw->mnemonic, "stx") || starts_with(raw->mnemonic, "stlx");
}

/* `count` registers come before the address. */
static void describe_memory(csh handle, const cs_insn *raw, int count, struct instruction *decoded)
{
	const cs_arm64 *arm = &raw->detail->arm64;
	const cs_arm64_op *operand = &arm->operands[count];
	struct memory_use *memory = &decoded->memory;
	char last = raw->mnemonic[strlen(raw->mnemonic) - 1];

	memory->loads = starts_with(raw->mnemonic, "ld");
	memory->stores = starts_with(raw->mnemonic, "st");
	memory->is_atomic = memory->swaps = is_exclusive_store(raw);
	memory->bytes = last == 'b'   ? 1
			: last == 'h' ? 2
			: last == 'w' ? 4
				      : bytes_of(handle, &arm->operands[count - 1]);
	memory->bytes *= count - memory->is_atomic;
	memory->address = (struct sum){operand->mem.disp, number_of(operand->mem.base),
				       number_of(operand->mem.index),
				       (uint8_t)(operand->shift.value % 8), INDEX_WHOLE};
	if (operand->ext == ARM64_EXT_UXTW || operand->ext == ARM64_EXT_SXTW)
		memory->address.extension =
			operand->ext == ARM64_EXT_UXTW ? INDEX_UNSIGNED_WORD : INDEX_SIGNED_WORD;
	if (memory->address.base >= GENERAL_REGISTERS ||
	    memory->address.index >= GENERAL_REGISTERS) {
		*memory = (struct memory_use){.address = CONSTANT(0)};
		decoded->has_other_effects = true;
	}
	if (!arm->writeback && count + 1 == arm->op_count)
		return;
	decoded->writes |= REGISTER_BIT(memory->address.base);
	if (count + 1 < arm->op_count && operand[1].type != ARM64_OP_IMM)
		return;
	decoded->operation = OPERATION_SET;
	decoded->result = memory->address.base;
	decoded->operand_bytes = 8;

	int64_t step = count + 1 < arm->op_count ? operand[1].imm : operand->mem.disp;

	decoded->left = REGISTER_PLUS(decoded->result, step);
}

static enum condition condition_of(arm64_cc code)
{
	static const arm64_cc codes[] = {ARM64_CC_EQ, ARM64_CC_NE, ARM64_CC_LT, ARM64_CC_GE,
					 ARM64_CC_GT, ARM64_CC_LE, ARM64_CC_LO, ARM64_CC_HS,
					 ARM64_CC_HI, ARM64_CC_LS, ARM64_CC_MI, ARM64_CC_PL};
	enum condition condition = IF_EQUAL;

	while (condition < IF_UNKNOWN && codes[condition] != code)
		condition++;
	return condition;
}

static void describe_flow(const cs_insn *raw, struct instruction *decoded)
{
	const cs_arm64 *arm = &raw->detail->arm64;
	const cs_arm64_op *last = &arm->operands[arm->op_count ? arm->op_count - 1 : 0];

	if (IS_ANY(raw, "cbz", "cbnz", "tbz", "tbnz")) {
		decoded->flow = FLOW_BRANCH;
		decoded->condition = raw->mnemonic[2] == 'z' ? IF_EQUAL : IF_UNEQUAL;
		decoded->operation = OPERATION_TEST;
		decoded->left = REGISTER_PLUS(number_of(arm->operands[0].reg), 0);
		decoded->right = CONSTANT(
			raw->mnemonic[0] == 'c' ? UINT64_MAX : 1ULL << (arm->operands[1].imm & 63));
	} else if (starts_with(raw->mnemonic, "b.")) {
		decoded->flow = FLOW_BRANCH;
		decoded->condition = condition_of(arm->cc);
	} else if (IS_ANY(raw, "b")) {
		decoded->flow = FLOW_JUMP;
	} else if (starts_with(raw->mnemonic, "bl")) {
		decoded->flow = FLOW_CALL;
	} else if (IS_ANY(raw, "svc")) {
		decoded->flow = FLOW_SYSTEM_CALL;
	} else if (IS_ANY(raw, "yield", "isb", "wfe")) {
		decoded->flow = FLOW_PAUSE;
	} else if (starts_with(raw->mnemonic, "ret") || starts_with(raw->mnemonic, "br")) {
		decoded->flow = FLOW_LEAVE;
		decoded->returns = starts_with(raw->mnemonic, "ret");
	}
	if (decoded->flow >= FLOW_CALL && decoded->flow <= FLOW_JUMP && last->type == ARM64_OP_IMM)
		decoded->target = (uint64_t)last->imm;
}

static bool read_value(const cs_arm64_op *operand, struct sum *sum)
{
	bool shifts_left = operand->shift.type == ARM64_SFT_LSL;

	if (operand->type == ARM64_OP_IMM) {
		*sum = CONSTANT((uint64_t)operand->imm << (shifts_left ? operand->shift.value : 0));
		return true;
	}
	*sum = REGISTER_PLUS(number_of(operand->reg), 0);
	return operand->type == ARM64_OP_REG && sum->base < GENERAL_REGISTERS &&
	       !operand->shift.type && !operand->ext;
}

static enum operation read_operation(const cs_insn *raw, struct instruction *decoded)
{
	const cs_arm64 *arm = &raw->detail->arm64;
	const cs_arm64_op *last = &arm->operands[arm->op_count - 1];
	struct sum *left = &decoded->left;
	struct sum *right = &decoded->right;

	if (!read_value(last - 1, left) || !read_value(last, right))
		return OPERATION_OTHER;
	decoded->result = number_of(arm->operands[0].reg);
	if (IS_ANY(raw, "cmp", "tst", "ands"))
		return IS_ANY(raw, "cmp") ? OPERATION_COMPARE : OPERATION_TEST;
	if (IS_ANY(raw, "mov", "movz", "adr", "adrp"))
		*left = *right;
	else if (IS_ANY(raw, "add", "adds"))
		*left = (struct sum){right->offset, left->base, right->base, 0, INDEX_WHOLE};
	else if (IS_ANY(raw, "sub", "subs") && right->base == NO_REGISTER)
		left->offset = -right->offset;
	else
		return OPERATION_OTHER;
	return OPERATION_SET;
}

/* How many of the first operands are written. */
static int count_results(const cs_insn *raw, int registers, const struct instruction *decoded)
{
	if (decoded->memory.stores)
		return is_exclusive_store(raw);
	if (decoded->memory.loads)
		return registers;
	return decoded->flow == FLOW_ON && !IS_ANY(raw, "cmp", "cmn", "tst", "ccmp", "ccmn");
}

void describe_aarch64(csh handle, const cs_insn *raw, struct instruction *decoded)
{
	const cs_arm64 *arm = &raw->detail->arm64;
	int registers = 0;

	while (registers < arm->op_count && arm->operands[registers].type == ARM64_OP_REG)
		registers++;
	if (registers > 0)
		decoded->operand_bytes = bytes_of(handle, arm->operands);
	describe_flow(raw, decoded);
	if (registers > 0 && registers < arm->op_count &&
	    arm->operands[registers].type == ARM64_OP_MEM)
		describe_memory(handle, raw, registers, decoded);
	else if (decoded->flow == FLOW_ON && registers > 0 && arm->op_count >= 2)
		decoded->operation = read_operation(raw, decoded);

	int results = count_results(raw, registers, decoded);

	for (int i = 0; i < registers; i++)
		*(i < results ? &decoded->writes : &decoded->reads) |=
			REGISTER_BIT(number_of(arm->operands[i].reg));
	if (IS_ANY(raw, "movk", "bfi", "bfxil"))
		decoded->reads |= decoded->writes;
	decoded->writes |= arm->update_flags ? REGISTER_BIT(FLAGS_REGISTER) : 0;
	decoded->reads |= arm->cc != ARM64_CC_INVALID ? REGISTER_BIT(FLAGS_REGISTER) : 0;
	decoded->has_other_effects |= IS_ANY(raw, "mrs", "dc");
}

bool describe_aarch64_atomic(uint32_t word, struct instruction *decoded)
{
	bool compares = (word & 0x3fa07c00) == 0x08a07c00; /* cas */
	unsigned operation = word >> 12 & 15;              /* ldadd and its like; swp; ldapr */
	const unsigned swap = 8;
	const unsigned load = 12;
	const uint64_t not_zero_register = ~REGISTER_BIT(31);
	uint64_t source = (1ULL << (word >> 16 & 31)) & not_zero_register;
	uint64_t target = (1ULL << (word & 31)) & not_zero_register;

	if (!compares && (word & 0x3f200c00) != 0x38200000)
		return false;
	bool stores = compares || operation != load;

	decoded->next = decoded->address + sizeof(word);
	decoded->reads = source | (compares ? target : 0);
	decoded->writes = compares ? source : target;
	decoded->memory = (struct memory_use){REGISTER_PLUS(word >> 5 & 31, 0),
					      (uint8_t)(1 << (word >> 30)),
					      .loads = true,
					      .stores = stores,
					      .is_atomic = stores,
					      .swaps = compares || operation == swap};
	return true;
}
