#include "dedicated/symbols/access.h"

#include "dedicated/symbols/loop.h"

#include <elf.h>

/* How far from an access the making of its address may be. */
#define NEARBY_INSTRUCTIONS 8
#define SMALLEST_LINE_BYTES 64
#define LONGEST_LOOP_INSTRUCTIONS 32

#define X86_SCHED_YIELD 24
#define AARCH64_SCHED_YIELD 124
#define AARCH64_CALL_NUMBER 8

/*
 * A loop's first instruction mostly comes after its last, and not after the one above it. But if it
 * retries an exchange with what that one read, either way it has waited for the same line.
 */
static bool begins_other_work(const struct code_bytes *code, const struct instruction *above)
{
	uint64_t pc = above->next;
	struct instruction instruction = {.next = pc};

	for (int i = 0; i < LONGEST_LOOP_INSTRUCTIONS; i++) {
		if (!instruction_at(code, instruction.next, &instruction) ||
		    instruction.flow == FLOW_LEAVE ||
		    (instruction.memory.swaps &&
		     sums_are_equal(instruction.memory.address, above->memory.address)))
			return false;
		if (instruction.target == pc && instruction.flow != FLOW_CALL)
			return true;
	}
	return false;
}

/* A store is seldom slow, so if a branch can skip it, the thread has more likely come that way. */
static bool may_be_skipped(const struct code_bytes *code, const struct instruction *store,
			   const uint64_t *earlier, size_t count)
{
	struct instruction instruction;

	for (size_t i = 0; i < count && !store->memory.loads; i++) {
		if (instruction_at(code, earlier[i], &instruction) &&
		    instruction.flow == FLOW_BRANCH && instruction.target == store->next)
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

/* What each register holds further on, in terms of those at the interrupt. */
struct forecast {
	struct sum values[GENERAL_REGISTERS];
	uint64_t unknown;
};

static bool foresee(const struct forecast *forecast, struct sum *sum)
{
	if (sum_registers(*sum) & forecast->unknown)
		return false;
	if (sum->index != NO_REGISTER) {
		struct sum index = forecast->values[sum->index];

		if (index.index != NO_REGISTER)
			return false;
		sum->index = index.base;
		sum->offset =
			(int64_t)((uint64_t)sum->offset + ((uint64_t)index.offset << sum->shift));
	}
	return sum->base == NO_REGISTER || substitute_base(sum, forecast->values[sum->base]);
}

static void pass(struct forecast *forecast, const struct instruction *instruction)
{
	const int returned = 0; /* on both machines */
	struct sum value = instruction->left;
	bool is_known = instruction->operation == OPERATION_SET &&
			instruction->result != NO_REGISTER &&
			instruction->result < GENERAL_REGISTERS && foresee(forecast, &value);

	forecast->unknown |=
		instruction->writes | (instruction->flow == FLOW_CALL ? REGISTER_BIT(returned) : 0);
	if (is_known) {
		forecast->values[instruction->result] = value;
		forecast->unknown &= ~REGISTER_BIT(instruction->result);
	}
}

static struct access found(const struct code_bytes *code, const struct instruction *instruction,
			   uint64_t pc)
{
	struct access access = {ACCESS_FOUND, instruction->address, .memory = instruction->memory};
	struct forecast forecast = {.unknown = UINT64_MAX << GENERAL_REGISTERS};
	struct loop way;

	for (int i = 0; i < GENERAL_REGISTERS; i++)
		forecast.values[i] = REGISTER_PLUS(i, 0);
	loop_or_exit_from(code, instruction->address, &way);
	for (int i = way.count - (pc != instruction->address);
	     i-- > 0 && access.store_count < MOST_LATER_STORES;) {
		struct memory_use store = way.instructions[i].memory;

		if (store.stores && foresee(&forecast, &store.address))
			access.stores[access.store_count++] = store;
		pass(&forecast, &way.instructions[i]);
	}
	return access;
}

/* x86-64 runs a comparison and its branch as one, so the interrupt lands after either way on. */
static bool follows_comparison(const struct code_bytes *code, uint64_t pc, uint64_t start,
			       struct instruction *comparison)
{
	struct instruction next = {.next = start};

	*comparison = (struct instruction){0};
	for (int i = 0; i < LONGEST_LOOP_INSTRUCTIONS && instruction_at(code, next.next, &next);
	     i++) {
		if (next.flow == FLOW_BRANCH && (next.next == pc || next.target == pc) &&
		    comparison->memory.loads && comparison->writes == REGISTER_BIT(FLAGS_REGISTER))
			return true;
		*comparison = next;
	}
	return false;
}

struct access access_before(const struct code_bytes *code, uint64_t pc)
{
	uint64_t starts[NEARBY_INSTRUCTIONS];
	size_t count = instructions_before(code, pc, starts, NEARBY_INSTRUCTIONS);
	struct instruction instruction = {0};

	if (pc != code->address && (!count || !instruction_at(code, starts[0], &instruction)))
		return (struct access){.verdict = ACCESS_UNKNOWN};
	if (uses_memory(&instruction) && instruction.flow == FLOW_ON &&
	    !begins_other_work(code, &instruction) &&
	    !may_be_skipped(code, &instruction, starts + 1, count - 1))
		return trace_address(code, &instruction, starts + 1, count - 1,
				     &instruction.memory.address)
			       ? found(code, &instruction, pc)
			       : (struct access){.verdict = ACCESS_UNKNOWN};
	if (code->machine == EM_X86_64 &&
	    follows_comparison(code, pc, count ? starts[count - 1] : pc, &instruction))
		return found(code, &instruction, pc);
	/* Arm's cores may abandon the slow instruction instead, and run it again afterwards. */
	if (code->machine == EM_AARCH64 && instruction_at(code, pc, &instruction) &&
	    uses_memory(&instruction))
		return found(code, &instruction, pc);
	return (struct access){.verdict = ACCESS_NONE};
}

/* An address with no base register is the module's own. */
static struct memory_use place(struct memory_use use, const struct registers *registers,
			       uint64_t bias)
{
	use.address = CONSTANT(sum_value(use.address, registers) +
			       (use.address.base == NO_REGISTER ? bias : 0));
	return use;
}

struct memory_use access_use(const struct access *access, const struct registers *registers,
			     uint64_t bias)
{
	struct memory_use sampled = place(access->memory, registers, bias);
	struct memory_use use = sampled;

	for (int i = access->store_count; i-- > 0 && !sampled.stores;) {
		struct memory_use store = place(access->stores[i], registers, bias);
		uint64_t apart = (uint64_t)(store.address.offset ^ sampled.address.offset);

		if (apart == 0)
			return store;
		if (apart < SMALLEST_LINE_BYTES)
			use = store;
	}
	return use;
}

static uint64_t bits_of(struct memory_use store, struct memory_use origin)
{
	uint64_t offset = (uint64_t)store.address.offset - (uint64_t)origin.address.offset;

	if (!store.stores || offset >= 64)
		return 0;
	return (store.bytes < 64 ? (1ULL << store.bytes) - 1 : UINT64_MAX) << offset;
}

uint64_t access_written(const struct access *access, const struct registers *registers,
			uint64_t bias)
{
	struct memory_use use = access_use(access, registers, bias);
	uint64_t written = bits_of(use, use);

	for (int i = 0; i < access->store_count; i++)
		written |= bits_of(place(access->stores[i], registers, bias), use);
	return written;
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
