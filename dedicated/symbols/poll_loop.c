#include "dedicated/symbols/poll_loop.h"

#include <elf.h>
#include <sys/param.h>

#define LONGEST_PURE_LOOP 16
#define LONGEST_LOOP 40
#define MOST_PURE_STEPS 48
#define MOST_STEPS 400
#define LONGEST_APPROACH 24
#define X86_ARGUMENTS                                                                              \
	(REGISTER_BIT(X86_RDI) | REGISTER_BIT(X86_RSI) | REGISTER_BIT(X86_RDX) |                   \
	 REGISTER_BIT(X86_RCX) | REGISTER_BIT(X86_R8) | REGISTER_BIT(X86_R8 + 1))
#define AARCH64_ARGUMENTS 0xff
#define MOST_PADDING_BYTES 15

/* What a value depends on. One with none of these is the same in every round. */
enum taint {
	TAINT_POLLED = 1,
	TAINT_SWAPPED = 2, /* the result of an atomic exchange */
	TAINT_CARRIED = 4, /* earlier rounds */
};

/* A way round the loop, which begins at the place of the interrupt. */
struct search {
	const struct code_bytes *code;
	uint64_t pc;
	bool has_paused; /* so it is known to wait, whatever else it does */
	bool has_calls;
	int steps_left;
	struct instruction path[LONGEST_LOOP];
	int length;
	struct poll_loop found;
	int found_length;
};

static unsigned taint_of(const uint8_t *taints, uint64_t registers)
{
	unsigned taint = 0;

	for (; registers; registers &= registers - 1)
		taint |= taints[__builtin_ctzll(registers)];
	return taint;
}

static unsigned pass_taint(uint8_t *taints, const struct instruction *instruction)
{
	const struct memory_use *memory = &instruction->memory;
	unsigned taint = taint_of(taints, instruction->reads);

	if (uses_memory(instruction))
		taint |= taint_of(taints, sum_registers(memory->address));
	if (memory->loads)
		taint |= TAINT_POLLED | (memory->swaps ? TAINT_SWAPPED : 0);
	for (uint64_t left = instruction->writes; left; left &= left - 1)
		taints[__builtin_ctzll(left)] = (uint8_t)taint;
	return taint;
}

static bool only_counts(const struct instruction *instruction)
{
	if (instruction->operation == OPERATION_SET)
		return !uses_memory(instruction) && instruction->left.index == NO_REGISTER;
	return !(instruction->writes & ~REGISTER_BIT(FLAGS_REGISTER));
}

/* By the instructions from place `first` up to `end`, which may lie in the next round. */
static uint64_t written_between(const struct search *search, int first, int end)
{
	uint64_t written = 0;

	for (int i = first; i < end; i++)
		written |= search->path[(i + search->length) % search->length].writes;
	return written;
}

static struct poll_exit describe_exit(const struct search *search, int branch, bool swaps)
{
	const struct instruction *path = search->path;
	int length = search->length;
	bool is_taken = path[branch].target == path[(branch + 1) % length].address;
	int place = branch; /* of the comparison; below 0 if it was made before the interrupt */

	while (path[branch].operation == OPERATION_OTHER && place > branch - length &&
	       !(path[(place + length) % length].writes & REGISTER_BIT(FLAGS_REGISTER)))
		place--;
	const struct instruction *comparison = &path[(place + length) % length];
	uint64_t operands = sum_registers(comparison->left) | sum_registers(comparison->right);
	struct poll_exit exit = {EXIT_UNKNOWN,          path[branch].condition ^ !is_taken,
				 comparison->operation, comparison->operand_bytes,
				 comparison->left,      comparison->right};
	bool has_flags = search->code->machine == EM_X86_64;
	bool has_operands = exit.operation == OPERATION_COMPARE || exit.operation == OPERATION_TEST;
	/* What the last round left says nothing of a lock that is won at the first try. */
	uint64_t spoiled = place < 0 ? written_between(search, place + 1, 0)
			   : swaps   ? UINT64_MAX
				     : written_between(search, place + 1, length);
	bool are_ready =
		has_operands && place >= 0 && !(written_between(search, 0, place) & operands);
	bool are_left = has_operands && !((spoiled | comparison->writes) & operands);

	if (path[branch].condition == IF_UNKNOWN)
		return exit;
	if (!are_ready && has_flags && !(spoiled & REGISTER_BIT(FLAGS_REGISTER)))
		exit.told = EXIT_BY_FLAGS;
	else if (are_ready || are_left)
		exit.told = EXIT_BY_OPERANDS;
	return exit;
}

/* The word is what a lock swaps, or else the last that is read, since others may lead to it. */
static void note_word(struct poll_loop *loop, const struct instruction *instruction, bool is_fixed)
{
	if (!instruction->memory.loads || loop->word.swaps ||
	    (!instruction->memory.swaps && instruction->address < loop->instruction))
		return;
	loop->instruction = instruction->address;
	loop->word = instruction->memory;
	loop->word.loads = is_fixed;
}

/* Whether these registers hold the same at any place in any round. */
static bool are_fixed(const struct search *search, const uint8_t *taints, uint64_t registers)
{
	uint64_t written = 0;

	for (int i = 0; i < search->length; i++) {
		if (search->path[i].writes & written & registers)
			return false;
		written |= search->path[i].writes;
	}
	return !taint_of(taints, registers);
}

static void note_span(struct poll_loop *loop, const struct search *search)
{
	uint64_t start = UINT64_MAX;
	uint64_t end = 0;
	uint64_t bytes = 0;

	for (const struct instruction *at = search->path; at < search->path + search->length;
	     at++) {
		start = MIN(start, at->address);
		end = MAX(end, at->next);
		loop->last = MAX(loop->last, at->address);
		bytes += at->next - at->address;
	}
	if (end - start <= bytes + MOST_PADDING_BYTES) {
		loop->start = start;
		loop->end = end;
	}
}

static void judge_path(struct search *search)
{
	struct poll_loop loop = {.changed = written_between(search, 0, search->length)};
	const struct instruction *path = search->path;
	uint8_t taints[REGISTER_COUNT];
	bool swaps = false;

	for (int i = 0; i < REGISTER_COUNT; i++)
		taints[i] = loop.changed & REGISTER_BIT(i) ? TAINT_CARRIED : 0;
	/* A value that is still carried after two rounds depends on itself. */
	for (int i = 0; i < 2 * search->length; i++) {
		pass_taint(taints, &path[i % search->length]);
		swaps |= path[i % search->length].memory.swaps;
	}
	for (int i = 0; i < search->length; i++) {
		uint64_t pointers = sum_registers(path[i].memory.address);
		bool walks = uses_memory(&path[i]) && (taint_of(taints, pointers) & TAINT_CARRIED);
		/* A retry of a lock-free update makes progress, or lets another make it. */
		bool updates = path[i].memory.is_atomic &&
			       (!path[i].memory.swaps || taint_of(taints, path[i].reads));
		unsigned taint = pass_taint(taints, &path[i]);
		bool computes = (taint & TAINT_CARRIED) && !only_counts(&path[i]);

		if (updates || (!search->has_paused && (walks || computes)) ||
		    (search->has_calls && (taint & TAINT_CARRIED)))
			return;
		loop.compared |= path[i].reads & ~loop.changed;
		if (!walks)
			note_word(&loop, &path[i], are_fixed(search, taints, pointers));
		if (path[i].flow != FLOW_BRANCH || (taint & TAINT_CARRIED) ||
		    !(taint & TAINT_POLLED))
			continue;
		if (loop.exit_count == MOST_POLL_EXITS)
			return;
		loop.is_lock |= (taint & TAINT_SWAPPED) != 0;
		loop.exits[loop.exit_count++] = describe_exit(search, i, swaps);
	}
	/* The time goes on the tightest loop; but one that waits may do so for a lock around it. */
	bool is_better = search->has_paused ? loop.is_lock > search->found.is_lock
					    : search->length < search->found_length;

	if (loop.exit_count > 0 && swaps == loop.is_lock &&
	    (!search->found.instruction || is_better)) {
		note_span(&loop, search);
		search->found = loop;
		search->found_length = search->length;
	}
}

static bool may_be_in_loop(const struct search *search, const struct instruction *instruction)
{
	if (instruction->flow == FLOW_CALL && search->has_calls)
		return true;
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_SYSTEM_CALL)
		return search->has_paused && instruction->next == search->pc;
	if (instruction->flow == FLOW_LEAVE)
		return false;
	return search->has_paused ||
	       (!instruction->has_other_effects &&
		(!instruction->memory.stores || instruction->memory.is_atomic) &&
		!((instruction->reads | instruction->writes) & REGISTER_BIT(OTHER_REGISTER)));
}

/* As a load of its result, from its arguments. */
static void describe_call(const struct search *search, struct instruction *call)
{
	bool has_result = !search->has_paused || call->next != search->pc;

	call->reads = search->code->machine == EM_X86_64 ? X86_ARGUMENTS : AARCH64_ARGUMENTS;
	call->writes = REGISTER_BIT(RESULT_REGISTER) | REGISTER_BIT(FLAGS_REGISTER);
	call->memory = (struct memory_use){.address = CONSTANT(0), .loads = has_result};
}

static void explore(struct search *search, uint64_t address)
{
	if (search->length > 0 && address == search->pc) {
		judge_path(search);
		return;
	}
	for (int i = 0; i < search->length; i++) {
		if (search->path[i].address == address)
			return;
	}
	if (search->length == (search->has_paused ? LONGEST_LOOP : LONGEST_PURE_LOOP) ||
	    search->steps_left-- <= 0)
		return;
	struct instruction *instruction = &search->path[search->length];

	if (!instruction_at(search->code, address, instruction) ||
	    !may_be_in_loop(search, instruction))
		return;
	if (instruction->flow == FLOW_CALL && search->has_calls)
		describe_call(search, instruction);

	bool goes_back = instruction->target <= address;

	search->length++;
	if (instruction->flow == FLOW_JUMP || (instruction->flow == FLOW_BRANCH && goes_back))
		explore(search, instruction->target);
	if (instruction->flow != FLOW_JUMP)
		explore(search, instruction->next);
	if (instruction->flow == FLOW_BRANCH && !goes_back)
		explore(search, instruction->target);
	search->length--;
}

/* An atomic addition just before the loop draws a ticket if the loop waits for its result. */
static void read_approach(const struct code_bytes *code, struct poll_loop *loop)
{
	uint64_t starts[LONGEST_APPROACH];
	uint64_t drawn = 0;
	bool has_counted = false;
	struct instruction instruction;

	for (size_t i = instructions_before(code, loop->instruction, starts, LONGEST_APPROACH);
	     i-- > 0 && instruction_at(code, starts[i], &instruction);) {
		bool counts = instruction.memory.is_atomic && !instruction.memory.swaps;

		has_counted |= counts;
		drawn = counts || (instruction.reads & drawn) ? drawn | instruction.writes
							      : drawn & ~instruction.writes;
	}
	loop->is_lock = (drawn & loop->compared) && loop->exits[0].stays == IF_UNEQUAL;
	loop->is_barrier = has_counted && !loop->is_lock;
}

static struct poll_loop find_loop(const struct code_bytes *code, uint64_t pc, bool has_paused,
				  bool has_calls)
{
	struct search search = {code, pc, has_paused, has_calls,
				.steps_left = has_paused ? MOST_STEPS : MOST_PURE_STEPS};

	explore(&search, pc);
	return search.found;
}

struct poll_loop poll_loop_at(const struct code_bytes *code, uint64_t pc)
{
	return find_loop(code, pc, false, false);
}

struct poll_loop poll_loop_with_calls(const struct code_bytes *code, uint64_t pc, bool has_paused)
{
	return find_loop(code, pc, has_paused, true);
}

struct poll_loop poll_loop_after_pause(const struct code_bytes *code, uint64_t pc)
{
	struct poll_loop loop = find_loop(code, pc, true, false);

	if (!loop.instruction || loop.is_lock)
		return loop;

	/* A lock that watches its word between tries has a second loop, which skips the pause. */
	struct poll_loop outer = find_loop(code, loop.instruction, true, false);

	if (outer.is_lock)
		return outer;
	read_approach(code, &loop);
	return loop;
}

struct flags {
	bool zero, negative, borrow, overflow;
};

static struct flags flags_of(const struct poll_exit *exit, const struct registers *registers)
{
	enum {
		CARRY_BIT = 0,
		ZERO_BIT = 6,
		SIGN_BIT = 7,
		OVERFLOW_BIT = 11
	};
	uint64_t bits = registers->flags;

	if (exit->told == EXIT_BY_FLAGS)
		return (struct flags){bits >> ZERO_BIT & 1, bits >> SIGN_BIT & 1,
				      bits >> CARRY_BIT & 1, bits >> OVERFLOW_BIT & 1};
	unsigned unused_bits = (64U - 8 * exit->operand_bytes) % 64;
	uint64_t left = sum_value(exit->left, registers) << unused_bits;
	uint64_t right = sum_value(exit->right, registers) << unused_bits;
	int64_t difference;

	if (exit->operation == OPERATION_TEST)
		return (struct flags){.zero = !(left & right), .negative = (left & right) >> 63};
	bool overflow = __builtin_sub_overflow((int64_t)left, (int64_t)right, &difference);

	return (struct flags){difference == 0, difference < 0, left < right, overflow};
}

static bool holds(enum condition condition, struct flags flags)
{
	bool less = flags.negative != flags.overflow;
	const bool truths[] = {
		[IF_EQUAL] = flags.zero,
		[IF_LESS] = less,
		[IF_GREATER] = !less && !flags.zero,
		[IF_BELOW] = flags.borrow,
		[IF_ABOVE] = !flags.borrow && !flags.zero,
		[IF_NEGATIVE] = flags.negative,
	};

	return truths[condition & ~1U] != (condition & 1);
}

enum poll_course poll_loop_course(const struct poll_loop *loop, const struct registers *registers)
{
	enum poll_course course = loop->instruction ? POLL_STAYS : POLL_LEAVES;

	for (const struct poll_exit *exit = loop->exits; exit < loop->exits + loop->exit_count;
	     exit++) {
		if (exit->told == EXIT_UNKNOWN)
			course = POLL_MAY_STAY;
		else if (!holds(exit->stays, flags_of(exit, registers)))
			return POLL_LEAVES;
	}
	return course;
}

struct swap swap_before(const struct code_bytes *code, uint64_t pc)
{
	struct instruction swap;
	uint64_t start;

	if (!instructions_before(code, pc, &start, 1) || !instruction_at(code, start, &swap) ||
	    !swap.memory.swaps || !swap.memory.loads)
		return (struct swap){0};

	uint64_t results = swap.writes & (REGISTER_BIT(GENERAL_REGISTERS) - 1);

	return results ? (struct swap){(int8_t)__builtin_ctzll(results), swap.memory.bytes}
		       : (struct swap){0};
}

enum poll_course swap_course(struct swap swap, const struct registers *registers)
{
	if (!swap.bytes)
		return POLL_MAY_STAY;

	unsigned unused_bits = (64U - 8 * swap.bytes) % 64;

	return registers->general[swap.result] << unused_bits == 1ULL << unused_bits ? POLL_STAYS
										     : POLL_LEAVES;
}
