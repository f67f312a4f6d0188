#include "dedicated/symbols/quiet_way.h"

#include "dedicated/symbols/instruction.h"
#include "dedicated/symbols/plt.h"

#include <fnmatch.h>
#include <sys/param.h>

#define MOST_PLACES 128
#define MOST_STEPS 1024
#define DEEPEST_CALL 5
/* Of those that lead to other modules. */
#define SHORTEST_CALL_BYTES 4
#define LONGEST_CALL_BYTES 6
/* As the goal of a search. */
#define ANY_RETURN 0

struct search {
	struct elf_file *file;
	int steps_left;
	bool has_update; /* in place, which ended some way */
};

/* An instruction that a way has reached. */
struct place {
	uint64_t address;
	uint64_t last;            /* the highest on the way there */
	uint64_t zeros, nonzeros; /* the registers that hold such constants, or flags set by one */
	enum way_locking locking;
	/* The latest call could also have done work, so its result must be what takes the way on.
	 */
	bool needs_result;
};

struct frontier {
	struct place places[MOST_PLACES];
	int count;
};

static bool is_lock_call(const char *name)
{
	return name && fnmatch("@(pthread_@(mutex|rwlock|spin)_*lock|mtx_*lock|omp_*set_lock|"
			       "GOMP_critical_*)",
			       name, FNM_EXTMATCH) == 0;
}

/* Clocks are not among them: a loop that waits for the time waits for no thread. */
static bool is_quiet_import(const char *name)
{
	return is_lock_call(name) ||
	       (name &&
		fnmatch("@(sem_getvalue|sched_yield|__cyg_profile_func_*|?(_)mcount|__fentry__)",
			name, FNM_EXTMATCH) == 0);
}

/* The other module's function that a call or jump leads to, or NULL. No symbols are loaded. */
static const char *import_of(struct elf_file *file, const struct instruction *step)
{
	struct symbol_table none = {0};
	struct plt_entry entry;

	if (step->target)
		return plt_find(file, &none, step->target, &entry) ? entry.target : NULL;
	return step->memory.loads && !sum_registers(step->memory.address)
		       ? plt_slot_target(file, &none, (uint64_t)step->memory.address.offset)
		       : NULL;
}

static bool follows_import(struct elf_file *file, uint64_t address)
{
	struct instruction call;

	for (uint64_t bytes = SHORTEST_CALL_BYTES; bytes <= LONGEST_CALL_BYTES; bytes++) {
		if (instruction_in(file, address - bytes, &call) && call.flow == FLOW_CALL &&
		    call.next == address && is_quiet_import(import_of(file, &call)))
			return true;
	}
	return false;
}

/* Whether it changes memory, other than by putting a register or a constant in its own frame. */
static bool leaves_trace(uint16_t machine, const struct memory_use *memory)
{
	bool is_x86 = machine == EM_X86_64;
	struct sum address = memory->address;
	/* The frame register may hold any pointer, but code seldom reaches below another. */
	bool is_in_frame =
		address.base == (is_x86 ? X86_RSP : AARCH64_STACK_REGISTER) ||
		(address.base == (is_x86 ? X86_RBP : AARCH64_FRAME_REGISTER) && address.offset < 0);

	return memory->stores && (memory->loads || !is_in_frame);
}

static bool is_quiet(uint16_t machine, const struct instruction *instruction)
{
	const struct memory_use *memory = &instruction->memory;

	if (instruction->flow == FLOW_SYSTEM_CALL ||
	    ((instruction->reads | instruction->writes) & REGISTER_BIT(OTHER_REGISTER)))
		return false;
	if (instruction->has_other_effects)
		return instruction->pushes || instruction->pops;
	return memory->swaps || !leaves_trace(machine, memory);
}

static void reach(struct frontier *frontier, struct place place, uint64_t address)
{
	/* The start may be reached again. */
	for (int i = 1; i < frontier->count; i++) {
		if (frontier->places[i].address == address)
			return;
	}
	place.address = address;
	if (frontier->count < MOST_PLACES)
		frontier->places[frontier->count++] = place;
}

/* The register whose being zero the instruction copies or tests, or none. */
static int source_of(const struct instruction *step)
{
	bool has_zero = sums_are_equal(step->right, CONSTANT(0));
	bool has_all_bits = sums_are_equal(step->right, step->left) ||
			    sums_are_equal(step->right, CONSTANT(-1));
	bool is_plain = step->operation == OPERATION_SET ||
			(step->operation == OPERATION_COMPARE && has_zero) ||
			(step->operation == OPERATION_TEST && has_all_bits);

	return is_plain && step->left.index == NO_REGISTER && !step->left.offset ? step->left.base
										 : NO_REGISTER;
}

static void pass_constants(struct place *place, const struct instruction *step)
{
	bool sets = step->operation == OPERATION_SET;
	bool is_constant = sets && !sum_registers(step->left);
	uint64_t source = REGISTER_BIT(source_of(step));
	uint64_t result = REGISTER_BIT(sets ? step->result : FLAGS_REGISTER);
	bool is_zero = is_constant ? !step->left.offset : (place->zeros & source) != 0;
	bool is_nonzero = is_constant ? !is_zero : (place->nonzeros & source) != 0;
	uint64_t written = step->writes | (step->operation == OPERATION_OTHER ? 0 : result);

	place->zeros = (place->zeros & ~written) | (is_zero ? result : 0);
	place->nonzeros = (place->nonzeros & ~written) | (is_nonzero ? result : 0);
}

static bool may_go(const struct place *place, const struct instruction *branch, bool is_taken)
{
	bool is_zero = place->zeros & REGISTER_BIT(FLAGS_REGISTER);
	bool is_known = (is_zero || (place->nonzeros & REGISTER_BIT(FLAGS_REGISTER))) &&
			(branch->condition == IF_EQUAL || branch->condition == IF_UNEQUAL);

	return is_known ? is_taken == (is_zero == (branch->condition == IF_EQUAL))
			: !place->needs_result;
}

static bool find_way(struct search *search, struct place start, uint64_t goal, int depth,
		     struct place *found);

static bool calls_quietly(struct search *search, const struct instruction *call, int depth,
			  struct place *place)
{
	const uint64_t result = REGISTER_BIT(RESULT_REGISTER);
	const uint64_t written = result | REGISTER_BIT(FLAGS_REGISTER);
	const char *name = import_of(search->file, call);
	struct place callee = {.locking = is_lock_call(name) ? LOCKS_BY_CALL : LOCKS_NOTHING};

	if (!is_quiet_import(name) && (!call->target || depth == DEEPEST_CALL ||
				       !find_way(search, (struct place){.address = call->target},
						 ANY_RETURN, depth + 1, &callee)))
		return false;
	place->locking = MAX(place->locking, callee.locking);
	place->zeros = (place->zeros & ~written) | (callee.zeros & result);
	place->nonzeros = (place->nonzeros & ~written) | (callee.nonzeros & result);
	place->needs_result |= callee.needs_result;
	return true;
}

/* Takes the place past its instruction, if that is quiet. */
static bool take_step(struct search *search, struct place *place, int depth,
		      struct instruction *step)
{
	const struct elf_file *file = search->file;

	if (search->steps_left-- <= 0 || !instruction_in(file, place->address, step))
		return false;
	if (!is_quiet(file->header.e_machine, step)) {
		search->has_update |= step->memory.loads && step->memory.stores;
		return false;
	}
	place->last = MAX(place->last, place->address);
	if (step->memory.swaps)
		place->locking = LOCKS_BY_HAND;
	pass_constants(place, step);
	return step->flow != FLOW_CALL || calls_quietly(search, step, depth, place);
}

static void go_on(struct frontier *frontier, struct place place, const struct instruction *step)
{
	bool branches = step->flow == FLOW_BRANCH;
	bool jumps = branches ? may_go(&place, step, true) : step->flow == FLOW_JUMP;
	bool falls = branches ? may_go(&place, step, false) : !jumps && step->flow != FLOW_LEAVE;

	place.needs_result &= !branches;
	if (falls)
		reach(frontier, place, step->next);
	if (jumps)
		reach(frontier, place, step->target);
}

/* The shortest way of at least one instruction. A jump to another function is followed there. */
static bool find_way(struct search *search, struct place start, uint64_t goal, int depth,
		     struct place *found)
{
	struct frontier frontier = {{start}, 1};
	bool has_arrived = false;
	bool may_work = false;

	for (int i = 0; i < frontier.count; i++) {
		struct place place = frontier.places[i];
		struct instruction step;

		if (i > 0 && place.address == goal) {
			has_arrived = true;
			*found = place;
			continue;
		}
		if (!take_step(search, &place, depth, &step)) {
			may_work = true;
			continue;
		}
		may_work |= place.needs_result || (step.flow == FLOW_LEAVE && !step.returns);
		if (!step.returns &&
		    !(step.flow == FLOW_JUMP && is_quiet_import(import_of(search->file, &step)))) {
			go_on(&frontier, place, &step);
		} else if (goal == ANY_RETURN && !has_arrived) {
			has_arrived = true;
			*found = place;
		}
	}
	if (goal == ANY_RETURN)
		found->needs_result = may_work || frontier.count == MOST_PLACES;
	return has_arrived;
}

static bool leads(struct elf_file *file, uint64_t start, uint64_t goal, struct place *found)
{
	return find_way(&(struct search){file, .steps_left = MOST_STEPS},
			(struct place){.address = start}, goal, 0, found);
}

struct quiet_way quiet_way_at(struct elf_file *file, uint64_t address)
{
	struct quiet_way way = {.follows_import = follows_import(file, address)};
	struct search search = {file, .steps_left = MOST_STEPS};
	struct address_range function;
	struct place found;

	/* Only the second time round is it known what the calls before the place have returned. */
	if (leads(file, address, address, &found) && find_way(&search, found, address, 0, &found))
		return (struct quiet_way){WAY_ROUND, found.last, found.locking, search.has_update,
					  way.follows_import};
	if (elf_file_function(file, address, &function) &&
	    (address == function.start || leads(file, function.start, address, &found)) &&
	    leads(file, address, ANY_RETURN, &found))
		way.kind = WAY_THROUGH;
	return way;
}
