#include "dedicated/symbols/quiet_way.h"

#include "dedicated/symbols/instruction.h"
#include "dedicated/symbols/landmarks.h"
#include "dedicated/symbols/plt.h"
#include "dedicated/symbols/unwind_table.h"

#include <fnmatch.h>
#include <sys/param.h>

#define MOST_PLACES 128
#define MOST_STEPS 1024
#define DEEPEST_CALL 5
/* As the goal of a search. */
#define ANY_RETURN 0

struct search {
	struct unwind_table *table;
	int steps_left;
};

/* An instruction that a way has reached. */
struct place {
	uint64_t address;
	uint64_t last; /* the highest on the way there */
	enum way_locking locking;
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

static const char *import_at(struct unwind_table *table, uint64_t stub)
{
	struct plt_entry entry;

	return plt_find(&table->file, &(struct symbol_table){0}, stub, &entry) ? entry.target
									       : NULL;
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
	for (int i = 0; i < frontier->count; i++) {
		if (frontier->places[i].address == address)
			return;
	}
	place.address = address;
	if (frontier->count < MOST_PLACES)
		frontier->places[frontier->count++] = place;
}

static bool find_way(struct search *search, uint64_t start, uint64_t goal, int depth,
		     struct place *found);

static bool calls_quietly(struct search *search, const struct instruction *call, int depth,
			  struct place *place)
{
	const char *name = landmarks_callee_before(search->table, call->next);
	struct place callee = {.locking = is_lock_call(name) ? LOCKS_BY_CALL : LOCKS_NOTHING};

	if (!is_quiet_import(name) &&
	    (!call->target || depth == DEEPEST_CALL ||
	     !find_way(search, call->target, ANY_RETURN, depth + 1, &callee)))
		return false;
	place->locking = MAX(place->locking, callee.locking);
	return true;
}

/* The shortest way of at least one instruction. A jump to another function is followed there. */
static bool find_way(struct search *search, uint64_t start, uint64_t goal, int depth,
		     struct place *found)
{
	const struct elf_file *file = &search->table->file;
	struct frontier frontier = {{{.address = start}}, 1};

	for (int i = 0; i < frontier.count && search->steps_left-- > 0; i++) {
		struct place place = frontier.places[i];
		struct instruction step;

		if (!instruction_in(file, place.address, &step) ||
		    !is_quiet(file->header.e_machine, &step) ||
		    (step.flow == FLOW_CALL && !calls_quietly(search, &step, depth, &place)))
			continue;
		place.last = MAX(place.last, place.address);
		if (step.memory.swaps)
			place.locking = LOCKS_BY_HAND;
		*found = place;

		bool returns =
			step.returns || (step.flow == FLOW_JUMP &&
					 is_quiet_import(import_at(search->table, step.target)));
		bool goes_on = step.flow != FLOW_JUMP && step.flow != FLOW_LEAVE;
		bool jumps = step.flow == FLOW_JUMP || step.flow == FLOW_BRANCH;

		if (goal == ANY_RETURN
			    ? returns
			    : (goes_on && step.next == goal) || (jumps && step.target == goal))
			return true;
		if (goes_on)
			reach(&frontier, place, step.next);
		if (jumps)
			reach(&frontier, place, step.target);
	}
	return false;
}

static bool leads(struct unwind_table *table, uint64_t start, uint64_t goal, struct place *found)
{
	return find_way(&(struct search){table, MOST_STEPS}, start, goal, 0, found);
}

struct quiet_way quiet_way_at(struct unwind_table *table, uint64_t address)
{
	struct address_range function;
	struct place found;
	struct quiet_way way = {.follows_import =
					is_quiet_import(landmarks_callee_before(table, address))};

	if (leads(table, address, address, &found))
		return (struct quiet_way){WAY_ROUND, found.last, found.locking, way.follows_import};
	if (elf_file_function(&table->file, address, &function) &&
	    (address == function.start || leads(table, function.start, address, &found)) &&
	    leads(table, address, ANY_RETURN, &found))
		way.kind = WAY_THROUGH;
	return way;
}
