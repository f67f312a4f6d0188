#include "dedicated/sample/native.h"

#include "dedicated/sample/folding.h"
#include "dedicated/sample/procfs.h"
#include "dedicated/symbols/unwind.h"

#include <errno.h>
#include <string.h>

/* No frame is under 16 bytes, and the unwinder reads a few outside the copy. */
#define MAX_NATIVE_FRAMES (MAX_CAPTURE_BYTES / 16 + 1024)
/* Of a stack whose end is unknown. */
#define UNBOUNDED_STACK_BYTES (32U << 10)

/* x86-64 sets it in a fault, and when it interrupts a repeated string instruction. */
#define RESUME_FLAG (1 << 16)

static struct native_frame frames[MAX_NATIVE_FRAMES];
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
static size_t frames_under(const struct known_stack *known, size_t found)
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

static int32_t add_frames(struct address_space *space, int32_t tail, size_t count, bool rooted)
{
	struct facts *facts = space->facts;
	struct folding folding;
	enum node_kind kind = rooted ? NODE_HOST : NODE_LOOSE;

	folding_begin(&folding, facts);
	while (count-- > 0)
		folding_push(&folding, frames[count].pc ? frames[count].pc : FOLDED_CUT);
	for (uint32_t i = 0; i < folding.count; i++, kind = NODE_NATIVE)
		tail = folding.frames[i] == FOLDED_CUT
			       ? facts_node(facts, tail, NODE_OVERFLOW, 0)
			       : facts_node(facts, tail, kind,
					    space_code(space, folding.frames[i]));
	facts->stacks++;
	facts->rooted_stacks += rooted;
	facts->losses[LOST_MIDDLES] += folding.is_cut;
	return tail;
}

int32_t native_unwind(const struct native_stack *stack)
{
	struct unwind_request request = {
		.pc = stack->pc,
		.sp = stack->sp,
		.fp = stack->fp,
		.lr = stack->lr,
		.pc_is_return = stack->pc_is_return,
		.known_sp = known_sp(&stack->known),
		.find_table = find_table,
		.process = (void *)stack,
	};
	bool rooted;

	if (stack->bytes) {
		request.stack = stack->bytes;
		request.stack_address = stack->parts.top_address;
		request.stack_bytes = stack->parts.top_bytes;
		request.root = stack->bytes + stack->parts.top_bytes;
		request.root_address = stack->parts.root_address;
		request.root_bytes = stack->parts.root_bytes;
		request.read_memory = read_memory;
	}

	size_t found = unwind_stack(&request, frames, MAX_NATIVE_FRAMES, &rooted);
	size_t count = frames_under(&stack->known, found);
	int32_t tail = -1;

	if (count)
		return add_frames(stack->space, tail, count, true);
	if (is_elsewhere(&stack->known, stack->sp, rooted))
		tail = facts_node(stack->space->facts, -1, NODE_ELSEWHERE, 0);
	return add_frames(stack->space, tail, found, rooted);
}

int32_t native_mark_fault(struct facts *facts, int32_t tail, const struct registers *registers)
{
	return tail >= 0 && registers->flags & RESUME_FLAG
		       ? facts_node(facts, tail, NODE_MAY_FAULT, 0)
		       : tail;
}
