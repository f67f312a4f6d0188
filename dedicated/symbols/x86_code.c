#include "dedicated/symbols/x86_code.h"

#include "dedicated/symbols/instruction.h"

#define DIRECT_CALL_BYTES 5
#define LONGEST_CALL_BYTES 7
#define SHORTEST_STUB_BYTES 8
#define LONGEST_STUB_BYTES 16
/* Decoding takes about a millisecond for each 4 KB. */
#define LONGEST_SWEEP_BYTES (1 << 16)
#define LARGEST_FRAME_BYTES (1 << 24)

/* Empty unless all of it is x86-64 code. */
static struct code_bytes code_in(const struct elf_file *file, uint64_t address, size_t count)
{
	const uint8_t *bytes =
		file->header.e_machine == EM_X86_64 && elf_file_is_code(file, address)
			? elf_file_bytes(file, address, count)
			: NULL;

	return (struct code_bytes){EM_X86_64, address, bytes, bytes ? count : 0, NULL};
}

static bool is_call(const struct elf_file *file, uint64_t end, size_t bytes, uint64_t *target)
{
	struct code_bytes code = code_in(file, end - bytes, bytes);
	struct instruction call;

	if (!instruction_at(&code, code.address, &call))
		return false;
	*target = call.target;
	return call.flow == FLOW_CALL && call.next == end;
}

bool x86_follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target)
{
	return is_call(file, address, DIRECT_CALL_BYTES, target) && *target &&
	       elf_file_is_code(file, *target);
}

bool x86_follows_indirect_call(const struct elf_file *file, uint64_t address)
{
	uint64_t target;

	for (size_t bytes = 2; bytes <= LONGEST_CALL_BYTES; bytes++) {
		if (is_call(file, address, bytes, &target) && !target)
			return true;
	}
	return false;
}

static bool sets_stack_from(const struct instruction *instruction, enum x86_register base)
{
	return instruction->operation == OPERATION_SET && instruction->result == X86_RSP &&
	       instruction->left.base == (int8_t)base && instruction->left.index == NO_REGISTER;
}

static int64_t stack_growth(const struct instruction *instruction)
{
	return sets_stack_from(instruction, X86_RSP) ? -instruction->left.offset : 0;
}

/* As alloca() does, and a realignment; but not an epilogue. */
static bool varies_frame(const struct instruction *instruction)
{
	return (instruction->writes & REGISTER_BIT(X86_RSP)) && instruction->flow == FLOW_ON &&
	       !instruction->pushes && !instruction->pops &&
	       !sets_stack_from(instruction, X86_RSP) && !sets_stack_from(instruction, X86_RBP);
}

/* The first growth of the stack, which -fstack-clash-protection makes a page at a time; or -1. */
static int64_t local_bytes(const struct code_bytes *code, uint64_t end)
{
	struct instruction instruction = {.next = code->address};
	bool is_growing = true;
	int64_t total = 0;

	while (instruction.next < end) {
		bool has_grown = stack_growth(&instruction) > 0;

		if (!instruction_at(code, instruction.next, &instruction) ||
		    varies_frame(&instruction))
			return -1;
		bool probes = instruction.memory.stores && instruction.memory.loads &&
			      sums_are_equal(instruction.memory.address, REGISTER_PLUS(X86_RSP, 0));

		is_growing &= !has_grown || probes;
		if (is_growing && stack_growth(&instruction) > 0)
			total += stack_growth(&instruction);
	}
	return total;
}

/* Arguments on the stack are dropped straight after the call. In an epilogue, pops would follow. */
static int64_t argument_bytes(const struct code_bytes *code, uint64_t resume)
{
	struct instruction drop, next;

	if (!instruction_at(code, resume, &drop) || stack_growth(&drop) >= 0 ||
	    !instruction_at(code, drop.next, &next) || (next.pops && next.result != NO_REGISTER))
		return 0;
	return -stack_growth(&drop);
}

int32_t x86_frame_bytes(const struct elf_file *file, struct address_range function,
			uint64_t address, int pushed_bytes)
{
	struct code_bytes code = code_in(file, function.start, function.end - function.start);

	if (address - function.start > code.count || address - function.start > LONGEST_SWEEP_BYTES)
		return -1;
	int64_t locals = local_bytes(&code, address);
	int64_t arguments = argument_bytes(&code, address);
	int64_t total = pushed_bytes + locals + arguments;

	/*
	 * Calls are made on an aligned stack. A word too many is the arguments' padding, which the
	 * prologue made; a word too few is a spare register that it pushed.
	 */
	if (total % 16)
		total += arguments ? -8 : 8;
	return code.count && locals >= 0 && total <= LARGEST_FRAME_BYTES ? (int32_t)total : -1;
}

/* The next instruction, past an endbr64. One that cannot be decoded leads nowhere. */
static void advance(const struct code_bytes *code, struct instruction *instruction)
{
	for (int tries = 0; tries < 2; tries++) {
		if (!instruction_at(code, instruction->next, instruction))
			*instruction = (struct instruction){.flow = FLOW_JUMP};
		if (instruction->flow != FLOW_ON || instruction->writes || uses_memory(instruction))
			return;
	}
}

bool x86_is_stub(const struct elf_file *file, uint64_t address)
{
	struct code_bytes code = code_in(file, address, LONGEST_STUB_BYTES);
	struct instruction jump = {.next = address};

	if (!code.count)
		code = code_in(file, address, SHORTEST_STUB_BYTES);
	advance(&code, &jump);
	return jump.flow == FLOW_LEAVE && jump.memory.loads && !sum_registers(jump.memory.address);
}

/* Steps over the instruction if it moves the stack pointer, and returns by how much. */
static int64_t take_growth(const struct code_bytes *code, struct instruction *instruction)
{
	int64_t growth = stack_growth(instruction);

	if (growth)
		advance(code, instruction);
	return growth;
}

bool x86_find_way_out(const uint8_t *bytes, size_t count, struct way_out *way)
{
	struct code_bytes code = {EM_X86_64, 1, bytes, count, NULL};
	struct instruction next = {.next = code.address};

	advance(&code, &next);
	bool has_pushed = next.pushes && next.result == X86_RBP;
	int64_t offset = has_pushed ? -8 : 0;

	if (has_pushed)
		advance(&code, &next);
	if (next.operation == OPERATION_SET && next.result == X86_RBP &&
	    sums_are_equal(next.left, REGISTER_PLUS(X86_RSP, 0)))
		advance(&code, &next);
	offset -= take_growth(&code, &next);
	if (next.flow == FLOW_CALL && !next.target && !uses_memory(&next)) {
		advance(&code, &next);
		offset -= take_growth(&code, &next);
	}
	bool pops = next.pops && next.result == X86_RBP;

	if (pops)
		advance(&code, &next);
	if (offset < (has_pushed ? -8 : 0) || offset > LARGEST_FRAME_BYTES)
		return false;
	*way = (struct way_out){(int32_t)offset + (pops ? 8 : 0), pops ? (int32_t)offset : -1};
	return way->return_offset >= 0 && next.returns;
}
