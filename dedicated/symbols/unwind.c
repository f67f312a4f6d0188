#include "dedicated/symbols/calls.h"
#include "dedicated/symbols/unwind_table.h"
#include "dedicated/symbols/x86_code.h"

#include <string.h>

#ifdef __aarch64__
#define IS_AARCH64 true
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1) /* above are pointer authentication's bits */
#else
#define IS_AARCH64 false
#define CODE_ADDRESS_MASK UINT64_MAX
#endif

#define WORD_BYTES sizeof(uint64_t)
#define MOST_UNDESCRIBED_FRAMES 16384
/* Reading memory is dear, and pays only for a few large frames. */
#define MOST_BRIDGED_FRAMES 256
#define BRIDGE_BYTES 256
/* Bounds the search for a frame in the copy of the root. */
#define MOST_SEARCH_STEPS 16384
#define RECENT_RULES 16
#define TRAMPOLINE_BYTES 24
/* For the caller of code that has neither a description nor frame pointers. */
#define MOST_SEARCHED_BYTES 2048
#define CHECKED_CALLERS 8

struct walk {
	const struct unwind_request *request;
	uint64_t pc;
	bool pc_is_return;
	uint64_t registers[UNWIND_REGISTERS]; /* 0 if unknown */
	size_t count;                         /* of frames so far */
	size_t certain; /* how many of them stand if the root is not reached; SIZE_MAX for all */
	uint64_t checked_fp; /* frame pointers of undescribed code are known good up to here */
	uint64_t root_fp;    /* the one of them that ends the chain, or 0 */
	bool keeps_to_known_rules;
	bool has_left_copy;
	size_t copied_count; /* the frames that were found before it did */
	unsigned reads_left;
	uint64_t bridge_address;
	size_t bridge_bytes;
	uint8_t bridge[BRIDGE_BYTES];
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

static bool read_within(const uint8_t *copy, uint64_t start, size_t bytes, uint64_t address,
			uint64_t *word)
{
	if (bytes < WORD_BYTES || address - start > bytes - WORD_BYTES)
		return false;
	memcpy(word, copy + (address - start), WORD_BYTES);
	return true;
}

/* 0 if it cannot be read. */
static uint64_t read_word(struct walk *walk, uint64_t address)
{
	const struct unwind_request *request = walk->request;
	uint64_t word = 0;

	if (read_within(request->stack, request->stack_address, request->stack_bytes, address,
			&word) ||
	    read_within(request->root, request->root_address, request->root_bytes, address,
			&word) ||
	    address < request->stack_address ||
	    (request->root_bytes && address > request->root_address))
		return word;
	if (!walk->has_left_copy)
		walk->copied_count = walk->count;
	walk->has_left_copy = true;
	if (read_within(walk->bridge, walk->bridge_address, walk->bridge_bytes, address, &word) ||
	    !walk->reads_left || walk->count >= MOST_BRIDGED_FRAMES)
		return word;
	/* Saved registers lie just below the return address, which is wanted first. */
	walk->reads_left--;
	walk->bridge_address = address - BRIDGE_BYTES / 2;
	walk->bridge_bytes = request->read_memory(request->process, walk->bridge_address,
						  walk->bridge, BRIDGE_BYTES);
	read_within(walk->bridge, walk->bridge_address, walk->bridge_bytes, address, &word);
	return word;
}

static uint64_t follow(struct walk *walk, struct recipe recipe)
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
static uint64_t restore(struct walk *walk, struct recipe recipe, enum unwind_register which)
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

	if (!caller.table || (!follows_direct_call(&caller.table->file, caller.address, &target) &&
			      !follows_indirect_call(&caller.table->file, caller.address)))
		return;
	if ((caller.table != code.table || target != layout.entry) && walk->certain == SIZE_MAX)
		walk->certain = walk->count;
	walk->registers[UNWIND_FP] = fp;
}

/* Does call-frame information cover the instruction? */
static bool is_described(struct code code)
{
	return code.table && unwind_table_rule(code.table, code.address)->kind != RULE_NONE;
}

static bool follows_call(struct code code)
{
	uint64_t target;

	return code.table && (follows_direct_call(&code.table->file, code.address, &target) ||
			      follows_indirect_call(&code.table->file, code.address));
}

/* Can the call before this return address have led into code that is not described? */
static bool may_call_undescribed(struct code caller)
{
	const struct elf_file *file = &caller.table->file;
	uint64_t target;

	return follows_indirect_call(file, caller.address) ||
	       (follows_direct_call(file, caller.address, &target) &&
		(x86_is_stub(file, target) || !is_described((struct code){caller.table, target})));
}

/*
 * Code that is not described need not keep a frame pointer. It is believed if the chain climbs the
 * stack to a call that can enter such code, or to the zero that marks the outermost frame.
 */
static bool check_fp_chain(struct walk *walk)
{
	uint64_t floor = walk->registers[UNWIND_SP];
	uint64_t fp = walk->registers[UNWIND_FP];

	for (int i = 0; i < MOST_UNDESCRIBED_FRAMES && fp >= floor && fp % WORD_BYTES == 0; i++) {
		uint64_t pc = read_word(walk, fp + WORD_BYTES) & CODE_ADDRESS_MASK;
		struct code caller = locate(walk, pc);

		if (!pc)
			return false;
		walk->checked_fp = fp;
		if (is_described((struct code){caller.table, caller.address - 1}))
			return may_call_undescribed(caller);
		floor = fp + 2 * WORD_BYTES;
		fp = read_word(walk, fp);
		if (!fp && caller.table && elf_file_is_code(&caller.table->file, caller.address)) {
			walk->root_fp = walk->checked_fp;
			return true;
		}
	}
	return false;
}

/*
 * Python puts a few instructions of generated code between two of its interpreter's frames. They
 * tell their own frame exactly, so none of the three needs a frame pointer.
 */
static bool step_trampoline(struct walk *walk)
{
	const struct unwind_request *request = walk->request;
	uint8_t code[TRAMPOLINE_BYTES];
	size_t bytes = request->read_memory ? request->read_memory(request->process, walk->pc, code,
								   sizeof(code))
					    : 0;
	struct way_out way;

	if (!x86_find_way_out(code, bytes, &way) ||
	    !follows_call(
		    locate(walk, read_word(walk, walk->registers[UNWIND_SP] + way.return_offset))))
		return false;
	return step(walk, &(struct unwind_rule){
				  .cfa = {.base = UNWIND_SP, .offset = way.return_offset + 8},
				  .pc = {.base = UNWIND_CFA, .offset = -8, .load = true},
				  .fp = way.fp_offset < 0 ? (struct recipe){.base = UNWIND_FP}
							  : (struct recipe){.base = UNWIND_SP,
									    .offset = way.fp_offset,
									    .load = true},
				  .extra = {.base = UNWIND_EXTRA},
				  .kind = RULE_CALL,
			  });
}

/*
 * On AArch64 nothing describes the PLT or the vDSO. Code that has made no frame record and no call
 * still has its return address in the link register.
 */
static bool step_leaf(struct walk *walk)
{
	static const struct unwind_rule by_link = {
		.cfa = {.base = UNWIND_SP},
		.pc = {.base = UNWIND_EXTRA},
		.fp = {.base = UNWIND_FP},
		.extra = {.base = UNWIND_UNKNOWN},
		.kind = RULE_CALL,
	};
	uint64_t link = walk->registers[UNWIND_EXTRA] & CODE_ADDRESS_MASK;
	uint64_t recorded = read_word(walk, walk->registers[UNWIND_FP] + WORD_BYTES);

	if (walk->pc_is_return || !link || link == (recorded & CODE_ADDRESS_MASK) ||
	    !is_described(locate(walk, link - 1)) || !follows_call(locate(walk, link)))
		return false;
	if (walk->certain == SIZE_MAX)
		walk->certain = walk->count;
	return step(walk, &by_link);
}

/* On AArch64 the record lies at the bottom of a frame, so the caller's marks its stack pointer. */
static bool step_by_record(struct walk *walk)
{
	static const struct unwind_rule by_fp = {
		.cfa = {.base = UNWIND_FP, .offset = 16},
		.pc = {.base = UNWIND_CFA, .offset = -8, .load = true},
		.fp = {.base = UNWIND_CFA, .offset = -16, .load = true},
		.extra = {.base = UNWIND_UNKNOWN},
		.kind = RULE_CALL,
	};
	bool more = step(walk, &by_fp);

	if (IS_AARCH64 && walk->registers[UNWIND_FP] > walk->registers[UNWIND_SP])
		walk->registers[UNWIND_SP] = walk->registers[UNWIND_FP];
	return more;
}

static bool lacks_link(const struct walk *walk, const struct unwind_rule *rule)
{
	return IS_AARCH64 && rule->pc.base == UNWIND_EXTRA && !walk->registers[UNWIND_EXTRA];
}

/* What lies beyond a guessed record counts only if it leads to the root. */
static bool step_by_record_at(struct walk *walk, uint64_t record)
{
	uint64_t pc = read_word(walk, record + WORD_BYTES) & CODE_ADDRESS_MASK;

	if (read_word(walk, record) <= record || !follows_call(locate(walk, pc)))
		return false;
	if (walk->certain == SIZE_MAX)
		walk->certain = walk->count;
	walk->registers[UNWIND_FP] = record;
	return step_by_record(walk);
}

/*
 * The kernel does not tell a sleeping thread's link register, and syscall() and glibc 2.41's
 * cancellable calls never save it. But their caller's record is at the bottom of its frame, so the
 * walk goes on from there. Sets `entry` to the start of that caller, if a direct call shows it.
 */
static bool step_over_caller(struct walk *walk, const struct unwind_rule *rule,
			     struct native_frame *entry)
{
	uint64_t record = follow(walk, rule->cfa);
	uint64_t target;

	if (!step_by_record_at(walk, record))
		return false;

	struct code site = locate(walk, walk->pc);

	if (follows_direct_call(&site.table->file, site.address, &target) &&
	    is_described((struct code){site.table, target}))
		*entry = (struct native_frame){walk->pc - site.address + target, record};
	return true;
}

/*
 * A function that has made a call has saved its link register, whatever its description says.
 * libomp's __kmp_invoke_microtask() does not say so, and pushes two more registers after its
 * record.
 */
static bool step_misdescribed(struct walk *walk)
{
	uint64_t fp = walk->registers[UNWIND_FP];

	return fp >= walk->registers[UNWIND_SP] &&
	       (step_by_record_at(walk, fp) || step_by_record_at(walk, fp + 2 * WORD_BYTES));
}

/* Can the call before this return address have led to the described code of `callee`? */
static bool may_call_described(struct code caller, struct code callee)
{
	const struct elf_file *file = &caller.table->file;
	uint64_t target;

	if (!x86_follows_direct_call(file, caller.address, &target))
		return x86_follows_indirect_call(file, caller.address);
	if (x86_is_stub(file, target))
		return caller.table != callee.table;
	return caller.table == callee.table && is_described((struct code){caller.table, target});
}

/* A dead return address leads to no other, or to the live call into the undescribed code. */
static bool has_sound_callers(struct walk *trial)
{
	for (int i = 0; i < CHECKED_CALLERS; i++) {
		struct code code = locate(trial, trial->pc - 1);
		struct unwind_rule rule = *unwind_table_rule(code.table, code.address);

		if (rule.kind != RULE_CALL)
			return i > 0;
		if (rule.cfa.base == UNWIND_FP && !trial->registers[UNWIND_FP])
			recover_fp(trial, code, &rule);
		if (!step(trial, &rule))
			return false;

		struct code caller = locate(trial, trial->pc);

		if (!caller.table || !may_call_described(caller, code))
			return false;
	}
	return true;
}

/* musl describes none of its functions, so the call into it is looked for on the stack. */
static bool step_by_search(struct walk *walk)
{
	const struct unwind_request *request = walk->request;
	uint64_t sp = walk->registers[UNWIND_SP];
	uint64_t pc;

	for (uint64_t at = sp;
	     at < sp + MOST_SEARCHED_BYTES &&
	     read_within(request->stack, request->stack_address, request->stack_bytes, at, &pc);
	     at += WORD_BYTES) {
		bool is_data =
			pc < UINT16_MAX || pc - request->stack_address < request->stack_bytes;
		struct code caller = is_data ? (struct code){0} : locate(walk, pc);

		if (!follows_call(caller) ||
		    !is_described((struct code){caller.table, caller.address - 1}) ||
		    !may_call_undescribed(caller))
			continue;

		struct walk found = *walk;

		found.pc = pc;
		found.pc_is_return = true;
		memset(found.registers, 0, sizeof(found.registers));
		found.registers[UNWIND_SP] = at + WORD_BYTES;

		struct walk trial = found;

		if (has_sound_callers(&trial)) {
			*walk = found;
			return true;
		}
	}
	return false;
}

static bool step_undescribed(struct walk *walk, bool is_generated)
{
	if (walk->registers[UNWIND_SP] > walk->checked_fp) {
		if (IS_AARCH64 ? step_leaf(walk) : step_trampoline(walk))
			return true;
		if (!check_fp_chain(walk))
			return !is_generated && step_by_search(walk);
	}
	if (walk->certain == SIZE_MAX)
		walk->certain = walk->count;
	return step_by_record(walk);
}

/* A recursion comes back to the same few places. */
struct recent_rule {
	uint64_t pc;
	struct code code;
	struct unwind_rule rule;
};

/* Whether the return address that the walk has come to follows a call of the function at `callee`.
 */
static bool returns_from(const struct walk *walk, struct code callee)
{
	struct code caller = locate(walk, walk->pc);
	struct address_range function;
	uint64_t target = 0;

	return caller.table == callee.table &&
	       follows_direct_call(&caller.table->file, caller.address, &target) &&
	       elf_file_function(&callee.table->file, callee.address, &function) &&
	       function.start == target;
}

/* Whether a walk can follow the rule at this place with no look at the module's file. */
static bool is_plain(const struct walk *walk, const struct unwind_rule *rule)
{
	return rule->kind != RULE_NONE && !lacks_link(walk, rule) &&
	       (rule->cfa.base != UNWIND_FP || walk->registers[UNWIND_FP]);
}

static struct recent_rule rule_at(const struct walk *walk, uint64_t pc)
{
	struct recent_rule found = {.pc = pc, .code = locate(walk, pc)};

	if (found.code.table && walk->keeps_to_known_rules)
		found.rule = unwind_table_known_rule(found.code.table, found.code.address);
	else if (found.code.table)
		found.rule = *unwind_table_rule(found.code.table, found.code.address);
	return found;
}

/* Adds frames for as long as it can. Returns whether it reached the root. */
static bool climb(struct walk *walk, struct native_frame *frames, size_t capacity)
{
	struct recent_rule recent[RECENT_RULES] = {0};
	uint64_t known_sp = walk->request->known_sp;

	for (bool more = walk->pc > 1; more && walk->count < capacity;) {
		uint64_t pc = walk->pc - walk->pc_is_return;
		uint64_t sp = walk->registers[UNWIND_SP];
		struct recent_rule *place = &recent[(pc ^ pc >> 4) % RECENT_RULES];

		frames[walk->count++] = (struct native_frame){pc, sp};
		if (place->pc != pc || !pc)
			*place = rule_at(walk, pc);
		if (place->rule.kind == RULE_ROOT || (sp == known_sp && walk->certain == SIZE_MAX))
			return true;
		if (walk->root_fp && sp > walk->root_fp)
			return true;
		if (walk->keeps_to_known_rules && !is_plain(walk, &place->rule))
			return false;
		if (place->rule.kind == RULE_NONE) {
			more = step_undescribed(walk, !place->code.table) &&
			       (!walk->has_left_copy || walk->request->root_bytes);
			continue;
		}
		if (lacks_link(walk, &place->rule)) {
			struct native_frame entry = {0};

			more = walk->pc_is_return && walk->count > 1
				       ? step_misdescribed(walk)
				       : step_over_caller(walk, &place->rule, &entry);
			if (entry.pc && walk->count < capacity)
				frames[walk->count++] = entry;
			continue;
		}
		if (place->rule.cfa.base == UNWIND_FP && !walk->registers[UNWIND_FP])
			recover_fp(walk, place->code, &place->rule);
		more = step(walk, &place->rule);
		if (walk->keeps_to_known_rules && walk->has_left_copy)
			return false;
		/* The thread has run on since the copy, and no copy of the root will bear this out.
		 */
		if (more && walk->has_left_copy && !walk->request->root_bytes)
			more = returns_from(walk, place->code);
		if (more && sp < known_sp && walk->registers[UNWIND_SP] > known_sp &&
		    place->rule.kind == RULE_CALL && walk->certain == SIZE_MAX &&
		    walk->count < capacity) {
			frames[walk->count++] =
				(struct native_frame){walk->pc - 1, walk->registers[UNWIND_SP]};
			return true;
		}
	}
	return false;
}

static bool occurs_again(const struct native_frame *frames, size_t count, size_t index)
{
	for (size_t i = count; i-- > 0;) {
		if (i != index && frames[i].pc == frames[index].pc)
			return true;
	}
	return false;
}

/*
 * Finds the chain of calls again in the copy of the root, and adds it after a cut. Dead return
 * addresses lie about there too, so one counts only if it is a recursion's and leads to the root.
 * Returns the new number of frames, or 0.
 */
static size_t resume_at_root(const struct unwind_request *request, struct native_frame *frames,
			     size_t count, size_t capacity)
{
	size_t steps = 0;

	frames[count++] = (struct native_frame){0, frames[0].sp};
	for (size_t offset = WORD_BYTES;
	     offset + WORD_BYTES <= request->root_bytes && steps < MOST_SEARCH_STEPS;
	     offset += WORD_BYTES) {
		uint64_t record[2]; /* a frame pointer, if one was saved, and a return address */
		uint64_t bias;

		memcpy(record, request->root + offset - WORD_BYTES, sizeof(record));
		record[1] &= CODE_ADDRESS_MASK;
		if (!record[1] || !request->find_table(request->process, record[1], &bias))
			continue;

		struct walk walk = {
			.request = request,
			.pc = record[1],
			.pc_is_return = true,
			.registers = {[UNWIND_FP] = record[0],
				      [UNWIND_SP] = request->root_address + offset + WORD_BYTES},
			.count = count,
			.certain = SIZE_MAX,
		};

#ifdef __aarch64__
		/* The record is at the bottom of each frame, so the caller's marks its sp. */
		walk.registers[UNWIND_SP] = record[0];
#endif
		bool rooted = climb(&walk, frames, capacity);

		if (rooted && walk.count > count + 1 && occurs_again(frames, walk.count, count))
			return walk.count;
		steps += walk.count - count + (rooted ? count / 16 : 0);
	}
	return 0;
}

static struct walk begin_walk(const struct unwind_request *request)
{
	return (struct walk){
		.request = request,
		.pc = request->pc & CODE_ADDRESS_MASK,
		.pc_is_return = request->pc_is_return,
		.registers = {[UNWIND_FP] = request->fp,
			      [UNWIND_SP] = request->sp,
			      [UNWIND_EXTRA] = IS_AARCH64 ? request->lr : 0},
		.certain = SIZE_MAX,
		.reads_left = request->read_memory ? MOST_BRIDGED_FRAMES : 0,
	};
}

size_t unwind_known_stack(const struct unwind_request *request, struct native_frame *frames,
			  size_t capacity)
{
	struct walk walk = begin_walk(request);

	walk.keeps_to_known_rules = true;
	return climb(&walk, frames, capacity) ? walk.count : 0;
}

/* The number of frames up to the innermost one in the known function, or 0. */
static size_t frames_to_known_function(const struct walk *walk, const struct native_frame *frames,
				       size_t count)
{
	uint64_t start = walk->request->known_function;
	struct code code = start ? locate(walk, start) : (struct code){0};
	struct address_range function;

	if (!code.table || !elf_file_function(&code.table->file, code.address, &function))
		return 0;
	for (size_t i = 0; i < count; i++) {
		if (frames[i].pc - start < function.end - code.address)
			return i + 1;
	}
	return 0;
}

size_t unwind_stack(const struct unwind_request *request, struct native_frame *frames,
		    size_t capacity, bool *rooted)
{
	struct walk walk = begin_walk(request);

	*rooted = climb(&walk, frames, capacity);
	if (*rooted)
		return walk.count;

	size_t count = walk.count < walk.certain ? walk.count : walk.certain;

	if (!walk.has_left_copy) {
		size_t known = frames_to_known_function(&walk, frames, count);

		*rooted = known > 0;
		return *rooted ? known : count;
	}
	if (!request->root_bytes || count == capacity)
		return count;
	/* What was read later than the copy stands only if it joined the top to the root. */
	if (count > walk.copied_count)
		count = walk.copied_count;

	size_t resumed = resume_at_root(request, frames, count, capacity);

	*rooted = resumed > 0;
	return *rooted ? resumed : count;
}
