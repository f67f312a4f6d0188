#include "dedicated/symbols/unwind_rule.h"

#include "lib/common/memory.h"

#include <dwarf.h>

#ifdef __aarch64__
enum {
	COLUMN_FP = 29,
	COLUMN_EXTRA = 30,
	COLUMN_SP = 31,
	COLUMN_PC = 32
};
#else
enum {
	COLUMN_FP = 6,
	COLUMN_EXTRA = 3,
	COLUMN_SP = 7,
	COLUMN_PC = 16
};
#endif

#define CONSTANT UNWIND_REGISTERS /* as a base: zero */
#define DEEPEST_EXPRESSION 8

static const struct recipe unknown = {.base = UNWIND_UNKNOWN};

/* An expression is evaluated once, on recipes rather than on values. */
struct evaluation {
	struct recipe stack[DEEPEST_EXPRESSION];
	int depth;
	uint64_t address;
};

static struct recipe plus(struct recipe recipe, Dwarf_Word amount)
{
	bool overflow =
		recipe.load
			? __builtin_add_overflow(recipe.addend, (int64_t)amount, &recipe.addend)
			: __builtin_add_overflow(recipe.offset, (int64_t)amount, &recipe.offset);

	return overflow ? unknown : recipe;
}

static struct recipe loaded(struct recipe recipe)
{
	if (recipe.load)
		return unknown;
	recipe.load = true;
	return recipe;
}

static struct recipe constant(Dwarf_Word value)
{
	return plus((struct recipe){.base = CONSTANT}, value);
}

static struct recipe column_value(const struct evaluation *evaluation, Dwarf_Word column)
{
	switch (column) {
	case COLUMN_FP:
		return (struct recipe){.base = UNWIND_FP};
	case COLUMN_EXTRA:
		return (struct recipe){.base = UNWIND_EXTRA};
	case COLUMN_SP:
		return (struct recipe){.base = UNWIND_SP};
	case COLUMN_PC:
		/* A PLT's rule asks for the low bits, which no load bias changes. */
		return constant(evaluation->address % 4096);
	default:
		return unknown;
	}
}

static bool is_constant(struct recipe recipe)
{
	return recipe.base == CONSTANT && !recipe.load;
}

static struct recipe combine(uint8_t atom, struct recipe left, struct recipe right)
{
	if (atom == DW_OP_plus && is_constant(right))
		return plus(left, right.offset);
	if (!is_constant(left) || !is_constant(right))
		return unknown;
	if (atom == DW_OP_and)
		return constant(left.offset & right.offset);
	if (atom == DW_OP_ge)
		return constant(left.offset >= right.offset);
	if (atom == DW_OP_shl && right.offset >= 0 && right.offset < 32)
		return constant((Dwarf_Word)left.offset << right.offset);
	return unknown;
}

static bool read_operand(const struct evaluation *evaluation, const Dwarf_Op *op,
			 struct recipe *operand)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*operand = constant(op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*operand = constant(op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*operand = plus(column_value(evaluation, op->atom - DW_OP_breg0), op->number);
	else if (op->atom == DW_OP_bregx)
		*operand = plus(column_value(evaluation, op->number), op->number2);
	else if (op->atom == DW_OP_regx)
		*operand = column_value(evaluation, op->number);
	else if (op->atom == DW_OP_call_frame_cfa)
		*operand = (struct recipe){.base = UNWIND_CFA};
	else
		return false;
	return true;
}

static bool apply(struct evaluation *evaluation, const Dwarf_Op *op)
{
	struct recipe operand;

	if (read_operand(evaluation, op, &operand)) {
		if (evaluation->depth == DEEPEST_EXPRESSION)
			return false;
		evaluation->stack[evaluation->depth++] = operand;
		return true;
	}
	if (evaluation->depth == 0)
		return false;
	struct recipe *top = &evaluation->stack[evaluation->depth - 1];

	if (op->atom == DW_OP_plus_uconst) {
		*top = plus(*top, op->number);
	} else if (op->atom == DW_OP_deref) {
		*top = loaded(*top);
	} else if (op->atom != DW_OP_stack_value) {
		if (--evaluation->depth == 0)
			return false;
		top[-1] = combine(op->atom, top[-1], *top);
	}
	return true;
}

static struct recipe evaluate(const Dwarf_Op *ops, size_t count, uint64_t address)
{
	struct evaluation evaluation = {.address = address};

	for (size_t i = 0; i < count; i++) {
		if (!apply(&evaluation, &ops[i]))
			return unknown;
	}
	if (evaluation.depth == 0 || evaluation.stack[evaluation.depth - 1].base == CONSTANT)
		return unknown;
	return evaluation.stack[evaluation.depth - 1];
}

/* The caller's value of a register; `otherwise` if this frame has not saved it. */
static struct recipe saved_value(Dwarf_Frame *frame, int column, struct recipe otherwise)
{
	Dwarf_Op storage[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, storage, &ops, &count) != 0)
		return unknown;
	if (count == 0)
		return otherwise;
	struct recipe recipe = evaluate(ops, count, 0);
	uint8_t last = ops[count - 1].atom;

	return last == DW_OP_stack_value || last == DW_OP_regx ? recipe : loaded(recipe);
}

static bool is_undefined(Dwarf_Frame *frame, int column)
{
	Dwarf_Op storage[3];
	Dwarf_Op *ops;
	size_t count;

	return dwarf_frame_register(frame, column, storage, &ops, &count) == 0 && count == 0 && ops;
}

static uint8_t pushed_bytes(Dwarf_Frame *frame)
{
	static const int callee_saved[] = {3, 12, 13, 14, 15}; /* rbx and r12 to r15 */
	uint8_t bytes = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(callee_saved); i++) {
		if (saved_value(frame, callee_saved[i], unknown).load)
			bytes += sizeof(uint64_t);
	}
	return bytes;
}

struct unwind_rule unwind_rule_from_frame(Dwarf_Frame *frame, uint64_t address)
{
	const struct recipe same_extra = {.base = UNWIND_EXTRA};
	bool is_signal = false;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *ops;
	size_t count;

	if (return_column < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0)
		return (struct unwind_rule){.kind = RULE_NONE};
	if (is_undefined(frame, return_column))
		return (struct unwind_rule){.kind = RULE_ROOT};
	return (struct unwind_rule){
		.cfa = evaluate(ops, count, address),
		.pc = saved_value(frame, return_column,
				  return_column == COLUMN_EXTRA ? same_extra : unknown),
		.fp = saved_value(frame, COLUMN_FP, (struct recipe){.base = UNWIND_FP}),
		/* A link register is spent once it has given the caller's pc. */
		.extra = return_column == COLUMN_EXTRA
				 ? unknown
				 : saved_value(frame, COLUMN_EXTRA, same_extra),
		.kind = is_signal ? RULE_SIGNAL : RULE_CALL,
		.pushed_bytes = pushed_bytes(frame),
	};
}
