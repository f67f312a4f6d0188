#include "dedicated/symbols/unwind_table.h"
#include "dedicated/symbols/x86_code.h"

#include <string.h>

#ifdef __aarch64__
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1) /* above are pointer authentication's bits */
#else
#define CODE_ADDRESS_MASK UINT64_MAX
#endif

#define WORD_BYTES sizeof(uint64_t)
#define MOST_GENERATED_FRAMES 1024

struct walk {
	const struct unwind_request *request;
	uint64_t pc;
	bool pc_is_return;
	uint64_t registers[UNWIND_REGISTERS]; /* 0 if unknown */
	size_t count;                         /* of frames so far */
	size_t certain; /* how many of them stand if the root is not reached; SIZE_MAX for all */
	uint64_t checked_fp; /* frame pointers of generated code are known good up to here */
};

/* An address in a module. */
struct code {
	struct unwind_table *table; /* NULL for generated code */
	uint64_t address;
};

static struct code locate(const struct walk *walk, uint64_t pc)
{
	uint64_t bias = 0;
	struct unwind_table *table = walk->request->find_table(walk->request->process, pc, &bias);

	return (struct code){table && table->file.elf ? table : NULL, pc - bias};
}

/* 0 if it is outside the copy. */
static uint64_t read_word(const struct walk *walk, uint64_t address)
{
	const struct unwind_request *request = walk->request;
	uint64_t offset = address - request->stack_address;
	uint64_t word = 0;

	if (request->stack_bytes >= WORD_BYTES && offset <= request->stack_bytes - WORD_BYTES)
		memcpy(&word, request->stack + offset, WORD_BYTES);
	return word;
}

static uint64_t follow(const struct walk *walk, struct recipe recipe)
{
	uint64_t base = walk->registers[recipe.base];

	if (!base)
		return 0;
	if (!recipe.load)
		return base + recipe.offset;
	uint64_t word = read_word(walk, base + recipe.offset);

	return word ? word + recipe.addend : 0;
}

/* In an epilogue, a rule may still name the slot from which the register has been popped. */
static uint64_t restore(const struct walk *walk, struct recipe recipe, enum unwind_register which)
{
	if (recipe.load && recipe.base == UNWIND_CFA &&
	    walk->registers[UNWIND_CFA] + recipe.offset < walk->request->stack_address)
		return walk->registers[which];
	return follow(walk, recipe);
}

static bool step(struct walk *walk, const struct unwind_rule *rule)
{
	uint64_t *registers = walk->registers;
	uint64_t cfa = follow(walk, rule->cfa);

	/* Only a frame that has made no call can be empty, and a handler may have its own stack. */
	if (!cfa || (rule->kind != RULE_SIGNAL && cfa < registers[UNWIND_SP] + walk->pc_is_return))
		return false;
	registers[UNWIND_CFA] = cfa;
	uint64_t pc = follow(walk, rule->pc) & CODE_ADDRESS_MASK;
	uint64_t fp = restore(walk, rule->fp, UNWIND_FP);

	registers[UNWIND_EXTRA] = restore(walk, rule->extra, UNWIND_EXTRA);
	registers[UNWIND_FP] = fp;
	registers[UNWIND_SP] = cfa;
	registers[UNWIND_CFA] = 0;
	walk->pc = pc;
	walk->pc_is_return = rule->kind != RULE_SIGNAL;
	return pc != 0;
}

/*
 * The kernel does not tell a sleeping thread's frame pointer. The prologue gives its distance from
 * the stack pointer, and a return address must lie above it. Unless that comes from a call of this
 * very function, the frames beyond count only if they lead to the root.
 */
static void recover_fp(struct walk *walk, struct code code, const struct unwind_rule *rule)
{
	struct frame_layout layout =
		unwind_table_layout(code.table, code.address, code.address + walk->pc_is_return);

	if (layout.bytes < 0 || rule->cfa.load || rule->cfa.offset != 2 * WORD_BYTES)
		return;
	uint64_t fp = walk->registers[UNWIND_SP] + layout.bytes;
	struct code caller = locate(walk, read_word(walk, fp + WORD_BYTES));
	uint64_t target = 0;

	if (!caller.table ||
	    (!x86_follows_direct_call(&caller.table->file, caller.address, &target) &&
	     !x86_follows_indirect_call(&caller.table->file, caller.address)))
		return;
	if ((caller.table != code.table || target != layout.entry) && walk->certain == SIZE_MAX)
		walk->certain = walk->count;
	walk->registers[UNWIND_FP] = fp;
}

/*
 * Generated code need not keep a frame pointer. It is believed if the chain climbs the stack to a
 * module's indirect call, which is the only kind that can enter such code.
 */
static bool check_fp_chain(struct walk *walk)
{
	uint64_t floor = walk->registers[UNWIND_SP];
	uint64_t fp = walk->registers[UNWIND_FP];

	for (int i = 0; i < MOST_GENERATED_FRAMES && fp >= floor && fp % WORD_BYTES == 0; i++) {
		uint64_t pc = read_word(walk, fp + WORD_BYTES);
		struct code caller = locate(walk, pc);

		if (!pc)
			return false;
		if (caller.table) {
			walk->checked_fp = fp;
			return x86_follows_indirect_call(&caller.table->file, caller.address);
		}
		floor = fp + 2 * WORD_BYTES;
		fp = read_word(walk, fp);
	}
	return false;
}

static bool step_generated(struct walk *walk)
{
	static const struct unwind_rule by_fp = {
		.cfa = {.base = UNWIND_FP, .offset = 16},
		.pc = {.base = UNWIND_CFA, .offset = -8, .load = true},
		.fp = {.base = UNWIND_CFA, .offset = -16, .load = true},
		.extra = {.base = UNWIND_UNKNOWN},
		.kind = RULE_CALL,
	};

	if (walk->registers[UNWIND_FP] > walk->checked_fp && !check_fp_chain(walk))
		return false;
	if (walk->certain == SIZE_MAX)
		walk->certain = walk->count;
	return step(walk, &by_fp);
}

size_t unwind_stack(const struct unwind_request *request, struct native_frame *frames,
		    size_t capacity, bool *rooted)
{
	struct walk walk = {
		.request = request,
		.pc = request->pc & CODE_ADDRESS_MASK,
		.pc_is_return = request->pc_is_return,
		.registers = {[UNWIND_FP] = request->fp, [UNWIND_SP] = request->sp},
		.certain = SIZE_MAX,
	};

#ifdef __aarch64__
	walk.registers[UNWIND_EXTRA] = request->lr;
#endif
	*rooted = false;
	for (bool more = walk.pc != 0; more && walk.count < capacity;) {
		uint64_t pc = walk.pc - walk.pc_is_return;
		struct code code = locate(&walk, pc);

		frames[walk.count++] = (struct native_frame){pc, walk.registers[UNWIND_SP]};
		if (!code.table) {
			more = step_generated(&walk);
			continue;
		}
		const struct unwind_rule *rule = unwind_table_rule(code.table, code.address);

		if (rule->kind == RULE_ROOT) {
			*rooted = true;
			return walk.count;
		}
		if (rule->kind == RULE_NONE)
			break;
		if (rule->cfa.base == UNWIND_FP && !walk.registers[UNWIND_FP])
			recover_fp(&walk, code, rule);
		more = step(&walk, rule);
	}
	return walk.count < walk.certain ? walk.count : walk.certain;
}
