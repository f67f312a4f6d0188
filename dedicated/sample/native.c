#include "dedicated/sample/native.h"

#include "dedicated/sample/folding.h"
#include "dedicated/sample/procfs.h"
#include "dedicated/symbols/unwind.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

/* No frame is under 16 bytes, and the unwinder reads a few outside the copy. */
#define MAX_NATIVE_FRAMES (MAX_CAPTURE_BYTES / 16 + 1024)
/* Of a stack whose end is unknown. */
#define UNBOUNDED_STACK_BYTES (32U << 10)
#define MOST_HASHED_BYTES 4096

/* Of a stack that is unwound without the lock. */
#define MAX_KNOWN_FRAMES 256

/* What the unwinder found, and how its addresses become codes: by the space, or else the atlas. */
struct climb {
	struct facts *facts;
	struct address_space *space;
	const struct atlas_entry *modules;
	size_t module_count;
	struct native_frame *frames;
	size_t found;
	bool is_rooted;
};

static uint8_t copied[MAX_CAPTURE_BYTES];

static struct unwind_table *find_table(void *stack, uint64_t pc, uint64_t *bias)
{
	struct address_space *space = ((struct native_stack *)stack)->space;
	const struct mapped_module *module = space_find_module(space, pc);

	if (!module)
		return NULL;
	*bias = module->bias;
	return module_at(space->facts, module->module)->unwind;
}

static size_t read_memory(void *stack, uint64_t address, void *buffer, size_t bytes)
{
	ssize_t read_bytes = procfs_read_memory(((struct native_stack *)stack)->memory_id, address,
						buffer, bytes);

	return read_bytes > 0 ? read_bytes : 0;
}

static bool is_own_stack(const struct known_stack *known, uint64_t sp)
{
	return sp >= known->bottom && sp < known->top;
}

static uint64_t known_sp(const struct known_stack *known)
{
	return known->frame == KNOWN_NONE ? UINT64_MAX : known->frame_sp;
}

bool native_read(struct native_stack *stack)
{
	struct stack_copy parts = {.top_address = stack->sp, .top_bytes = UNBOUNDED_STACK_BYTES};

	if (is_own_stack(&stack->known, stack->sp))
		parts = stack_copy_plan(stack->sp, stack->known.top, known_sp(&stack->known));
	errno = 0;
	parts.top_bytes = read_memory(stack, parts.top_address, copied, parts.top_bytes);
	if (!parts.top_bytes)
		return false;
	if (parts.root_bytes)
		parts.root_bytes = read_memory(stack, parts.root_address, copied + parts.top_bytes,
					       parts.root_bytes);
	stack->parts = parts;
	stack->bytes = copied;
	return true;
}

void native_keep(struct native_stack *stack)
{
	stack->bytes =
		memcpy(copied, stack->bytes, stack->parts.top_bytes + stack->parts.root_bytes);
}

/* The number of frames from the one that runs the known frame inwards, or 0 if none does. */
static size_t frames_under(const struct known_stack *known, const struct native_frame *frames,
			   size_t found)
{
	uint64_t sp = known_sp(known);

	for (size_t i = 0; i < found; i++) {
		if (frames[i].sp == sp ||
		    (i + 1 < found && frames[i].sp < sp && frames[i + 1].sp > sp))
			return i + 1;
	}
	/* An OpenMP body's frame outlasts the body a little. */
	return found && known->frame == KNOWN_BODY && frames[0].sp > sp &&
	       is_own_stack(known, frames[0].sp);
}

/*
 * The thread's native frames do not lead to the known one. Is that because it has left that frame's
 * stack, which no hook has noticed yet?
 */
static bool is_elsewhere(const struct known_stack *known, uint64_t sp, bool rooted)
{
	if (known->frame != KNOWN_FUNCTION)
		return false;
	if (rooted)
		return true;
	if (is_own_stack(known, known->frame_sp) && !is_own_stack(known, sp))
		return false;
	return sp > known->frame_sp ||
	       (known->frame_sp - sp > SAME_STACK_BYTES && known->has_switched_stacks);
}

static code_t code_of(const struct climb *climb, uint64_t pc)
{
	if (climb->space)
		return space_code(climb->space, pc);

	const struct atlas_entry *module = atlas_find(climb->modules, climb->module_count, pc);

	return CODE(module->module, pc - module->bias);
}

static struct unwound_stack add_frames(const struct climb *climb, int32_t tail, size_t count,
				       bool rooted)
{
	struct facts *facts = climb->facts;
	struct folding folding;
	enum node_kind kind = rooted ? NODE_HOST : NODE_LOOSE;

	folding_begin(&folding, facts);
	while (count-- > 0)
		folding_push(&folding,
			     climb->frames[count].pc ? climb->frames[count].pc : FOLDED_CUT);
	for (uint32_t i = 0; i < folding.count; i++, kind = NODE_NATIVE)
		tail = folding.frames[i] == FOLDED_CUT
			       ? facts_node(facts, tail, NODE_OVERFLOW, 0)
			       : facts_node(facts, tail, kind, code_of(climb, folding.frames[i]));
	return (struct unwound_stack){tail, rooted, folding.is_cut};
}

static struct unwound_stack add_tail(const struct native_stack *stack, const struct climb *climb)
{
	size_t count = frames_under(&stack->known, climb->frames, climb->found);
	int32_t tail = -1;

	if (count)
		return add_frames(climb, tail, count, true);
	if (is_elsewhere(&stack->known, stack->sp, climb->is_rooted))
		tail = facts_node(climb->facts, -1, NODE_ELSEWHERE, 0);
	return add_frames(climb, tail, climb->found, climb->is_rooted);
}

static struct unwind_request request_for(const struct native_stack *stack)
{
	struct unwind_request request = {
		.pc = stack->pc,
		.sp = stack->sp,
		.fp = stack->fp,
		.lr = stack->lr,
		.pc_is_return = stack->pc_is_return,
		.known_sp = known_sp(&stack->known),
		.known_function = stack->known.body,
	};

	if (stack->bytes) {
		request.stack = stack->bytes;
		request.stack_address = stack->parts.top_address;
		request.stack_bytes = stack->parts.top_bytes;
		request.root = stack->bytes + stack->parts.top_bytes;
		request.root_address = stack->parts.root_address;
		request.root_bytes = stack->parts.root_bytes;
	}
	return request;
}

int32_t native_count(struct facts *facts, struct unwound_stack unwound)
{
	facts->stacks++;
	facts->rooted_stacks += unwound.is_rooted;
	facts->losses[LOST_MIDDLES] += unwound.is_cut;
	return unwound.tail;
}

int32_t native_unwind(const struct native_stack *stack)
{
	static struct native_frame frames[MAX_NATIVE_FRAMES];
	struct unwind_request request = request_for(stack);
	struct climb climb = {stack->space->facts, stack->space, .frames = frames};

	request.find_table = find_table;
	request.read_memory = stack->bytes ? read_memory : NULL;
	request.process = (void *)stack;
	climb.found = unwind_stack(&request, frames, MAX_NATIVE_FRAMES, &climb.is_rooted);
	return native_count(climb.facts, add_tail(stack, &climb));
}

size_t native_innermost(const struct native_stack *stack, struct native_frame *frames,
			size_t capacity)
{
	struct unwind_request request = request_for(stack);
	bool is_rooted;

	request.known_sp = UINT64_MAX;
	request.known_function = request.root_bytes = 0;
	request.find_table = find_table;
	request.process = (void *)stack;
	return unwind_stack(&request, frames, capacity, &is_rooted);
}

uint32_t native_hash(const struct native_stack *stack, uint32_t hash, uint64_t end)
{
	uint64_t skipped = MIN(stack->sp - stack->parts.top_address, stack->parts.top_bytes);
	uint64_t bytes = MIN(end - stack->sp, stack->parts.top_bytes - skipped);

	return crc32(hash, stack->bytes + skipped, MIN(bytes, MOST_HASHED_BYTES));
}

static struct unwind_table *find_table_in_atlas(void *process, uint64_t pc, uint64_t *bias)
{
	const struct climb *climb = process;
	const struct atlas_entry *module = atlas_find(climb->modules, climb->module_count, pc);

	if (!module)
		return NULL;
	*bias = module->bias;
	return module->unwind;
}

bool native_unwind_known(const struct native_stack *stack, struct facts *facts,
			 const struct atlas_entry *modules, size_t module_count,
			 struct unwound_stack *unwound)
{
	struct native_frame frames[MAX_KNOWN_FRAMES];
	struct unwind_request request = request_for(stack);
	struct climb climb = {facts, NULL, modules, module_count, frames, .is_rooted = true};

	/* A node that finds no room would have to be counted. */
	if (call_tree_count(facts->nodes) >= MAX_NODES / 2)
		return false;
	request.find_table = find_table_in_atlas;
	request.process = &climb;
	climb.found = unwind_known_stack(&request, frames, MAX_KNOWN_FRAMES);
	if (!climb.found || !atlas_find(modules, module_count, frames[climb.found - 1].pc))
		return false;
	*unwound = add_tail(stack, &climb);
	return true;
}

int32_t native_mark_fault(struct facts *facts, int32_t tail, const struct registers *registers)
{
	return tail >= 0 && registers->flags & RESUME_FLAG
		       ? facts_node(facts, tail, NODE_MAY_FAULT, 0)
		       : tail;
}
