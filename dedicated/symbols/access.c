#include "dedicated/symbols/access.h"

#include "dedicated/symbols/loop.h"

#include <elf.h>

/* How far from an access the making of its address may be, and the store that follows a load. */
#define NEARBY_INSTRUCTIONS 8
#define LONGEST_UPDATE_INSTRUCTIONS 64
#define NEIGHBOUR_BYTES 64
#define LONGEST_LOOP_INSTRUCTIONS 32

#define X86_SCHED_YIELD 24
#define AARCH64_SCHED_YIELD 124
#define AARCH64_CALL_NUMBER 8

/* A loop's first instruction mostly comes after its last, and not after the one above it. */
static bool begins_loop(const struct code_bytes *code, uint64_t pc)
{
	struct instruction instruction = {.next = pc};

	for (int i = 0; i < LONGEST_LOOP_INSTRUCTIONS; i++) {
		if (!instruction_at(code, instruction.next, &instruction) ||
		    instruction.flow == FLOW_LEAVE)
			return false;
		if (instruction.target == pc && instruction.flow != FLOW_CALL)
			return true;
	}
	return false;
}

/* Puts `value` in place of the base, if the result is still a sum. */
static bool substitute_base(struct sum *sum, struct sum value)
{
	if (value.index != NO_REGISTER && sum->index != NO_REGISTER)
		return false;
	value.offset = (int64_t)((uint64_t)value.offset + (uint64_t)sum->offset);
	if (value.index == NO_REGISTER) {
		value.index = sum->index;
		value.shift = sum->shift;
		value.extension = sum->extension;
	}
	*sum = value;
	return true;
}

/* Where the access has overwritten its base register, goes back to how that was made. */
static bool trace_address(const struct code_bytes *code, const struct instruction *access,
			  const uint64_t *earlier, size_t count, struct sum *address)
{
	uint64_t lost = access->writes;
	struct instruction instruction;

	if (access->operation == OPERATION_SET && access->result == address->base) {
		address->offset -= access->left.offset;
		lost &= ~REGISTER_BIT(address->base);
	}
	for (size_t i = 0; sum_registers(*address) & lost; i++) {
		if (i == count || !instruction_at(code, earlier[i], &instruction) ||
		    instruction.flow != FLOW_ON ||
		    (instruction.writes & REGISTER_BIT(address->index)))
			return false;
		if ((instruction.writes & REGISTER_BIT(address->base)) &&
		    (instruction.operation != OPERATION_SET || uses_memory(&instruction) ||
		     !substitute_base(address, instruction.left)))
			return false;
		lost |= instruction.writes;
	}
	return true;
}

static bool ends_loop_after(const struct instruction *last, uint64_t address)
{
	return last->flow == FLOW_BRANCH && last->target > address && last->target < last->address;
}

/* A store goes into a buffer and is seldom sampled, but a load beside it waits for the line. */
static struct memory_use neighbouring_store(const struct code_bytes *code,
					    const struct instruction *load)
{
	struct sum address = load->memory.address;
	struct loop loop;

	loop_through(code, load->address, &loop);
	for (int i = 0; i < loop.count && !(loop.written & sum_registers(address)); i++) {
		struct memory_use other = loop.instructions[i].memory;

		address.offset = other.address.offset;
		if (other.stores && sums_are_equal(other.address, address) &&
		    (uint64_t)address.offset - (uint64_t)load->memory.address.offset +
				    NEIGHBOUR_BYTES <
			    2 * NEIGHBOUR_BYTES)
			return other;
	}
	return (struct memory_use){0};
}

static struct access found(const struct code_bytes *code, const struct instruction *instruction)
{
	struct access access = {ACCESS_FOUND, instruction->address, .memory = instruction->memory};
	struct instruction later = {.next = instruction->next};

	for (int i = 0; i < LONGEST_UPDATE_INSTRUCTIONS && !access.memory.stores; i++) {
		if (!instruction_at(code, later.next, &later) ||
		    (later.flow != FLOW_ON && !ends_loop_after(&later, instruction->address)))
			break;
		if (later.memory.stores &&
		    sums_are_equal(later.memory.address, access.memory.address)) {
			access.memory.stores = true;
			access.memory.is_atomic = later.memory.is_atomic;
		}
		if (later.writes & sum_registers(access.memory.address))
			break;
	}
	if (!access.memory.stores)
		access.neighbour = neighbouring_store(code, instruction);
	return access;
}

struct access access_before(const struct code_bytes *code, uint64_t pc)
{
	uint64_t starts[NEARBY_INSTRUCTIONS];
	size_t count = instructions_before(code, pc, starts, NEARBY_INSTRUCTIONS);
	struct instruction instruction = {0};

	if (pc != code->address && (!count || !instruction_at(code, starts[0], &instruction)))
		return (struct access){.verdict = ACCESS_UNKNOWN};
	if (uses_memory(&instruction) && instruction.flow == FLOW_ON && !begins_loop(code, pc))
		return trace_address(code, &instruction, starts + 1, count - 1,
				     &instruction.memory.address)
			       ? found(code, &instruction)
			       : (struct access){.verdict = ACCESS_UNKNOWN};
	/* Arm's cores may abandon the slow instruction instead, and run it again afterwards. */
	if (code->machine == EM_AARCH64 && instruction_at(code, pc, &instruction) &&
	    uses_memory(&instruction))
		return found(code, &instruction);
	return (struct access){.verdict = ACCESS_NONE};
}

bool follows_system_call(const struct code_bytes *code, uint64_t pc)
{
	struct instruction last;
	uint64_t start;

	return instructions_before(code, pc, &start, 1) && instruction_at(code, start, &last) &&
	       last.flow == FLOW_SYSTEM_CALL;
}

bool follows_pause(const struct code_bytes *code, uint64_t pc)
{
	bool is_x86 = code->machine == EM_X86_64;
	uint64_t starts[2];
	size_t count = instructions_before(code, pc, starts, 2);
	struct instruction last, number;

	if (!count || !instruction_at(code, starts[0], &last))
		return false;
	if (last.flow != FLOW_SYSTEM_CALL)
		return last.flow == FLOW_PAUSE;
	return count == 2 && instruction_at(code, starts[1], &number) &&
	       number.operation == OPERATION_SET &&
	       number.result == (is_x86 ? X86_RAX : AARCH64_CALL_NUMBER) &&
	       sums_are_equal(number.left,
			      CONSTANT(is_x86 ? X86_SCHED_YIELD : AARCH64_SCHED_YIELD));
}
