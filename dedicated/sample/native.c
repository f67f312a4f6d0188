#include "dedicated/sample/native.h"

#include "dedicated/sample/folding.h"
#include "dedicated/sample/matching.h"
#include "dedicated/sample/paths.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/symbols/unwind.h"

#include <errno.h>
#include <string.h>

/* No frame is under 16 bytes, and the unwinder reads a few outside the copy. */
#define MAX_NATIVE_FRAMES (MAX_CAPTURE_BYTES / 16 + 1024)
/* Of a stack whose end is unknown. */
#define UNBOUNDED_STACK_BYTES (32U << 10)

/* The recording's lock guards these. */
static struct native_frame frames[MAX_NATIVE_FRAMES];
static uint8_t copied[MAX_CAPTURE_BYTES];

static const struct shadow_frame no_frame = {.sp = UINT64_MAX};

static struct unwind_table *find_table(void *task, uint64_t pc, uint64_t *bias)
{
	struct image *image = ((struct task *)task)->image;
	const struct mapped_module *module = image_find_module(image, pc);

	if (!module)
		return NULL;
	*bias = module->bias;
	return module_at(image->facts, module->module)->unwind;
}

static size_t read_memory(void *task, uint64_t address, void *buffer, size_t bytes)
{
	ssize_t read_bytes = procfs_read_memory(task_process_id(task), address, buffer, bytes);

	return read_bytes > 0 ? read_bytes : 0;
}

static bool is_own_stack(const struct slot *slot, uint64_t sp)
{
	return slot && sp >= LOAD(slot->stack_bottom) && sp < LOAD(slot->stack_top);
}

static void use_copy(struct unwind_request *request, const uint8_t *bytes, struct stack_copy copy)
{
	if (!bytes)
		return;
	request->stack = bytes;
	request->stack_address = copy.top_address;
	request->stack_bytes = copy.top_bytes;
	request->root = bytes + copy.top_bytes;
	request->root_address = copy.root_address;
	request->root_bytes = copy.root_bytes;
	request->read_memory = read_memory;
}

static const uint8_t *shared_copy(const struct image *image, struct stack_copy copy)
{
	size_t bytes = (size_t)copy.top_bytes + copy.root_bytes;

	return bytes <= MAX_CAPTURE_BYTES ? image_at(image, copy.page, bytes) : NULL;
}

/* The number of frames from the one that runs `top` inwards, or 0 if there is no such frame. */
static size_t frames_under(const struct slot *slot, const struct shadow_frame *top, size_t found)
{
	for (size_t i = 0; i < found; i++) {
		if (frames[i].sp == top->sp ||
		    (i + 1 < found && frames[i].sp < top->sp && frames[i + 1].sp > top->sp))
			return i + 1;
	}
	/* An OpenMP body's frame outlasts the body a little. */
	return found && (top->function & (FUNCTION_REGION | FUNCTION_TASK)) &&
	       frames[0].sp > top->sp && is_own_stack(slot, frames[0].sp);
}

/*
 * The thread's native frames do not lead to its top shadow frame. Is that because it has left that
 * frame's stack, which no hook has noticed yet?
 */
static bool is_elsewhere(const struct slot *slot, const struct shadow_frame *top, uint64_t sp,
			 bool rooted)
{
	if (!slot || !top->function || (top->function & FUNCTION_FLAGS))
		return false;
	if (rooted)
		return true;
	if (is_own_stack(slot, top->sp) && !is_own_stack(slot, sp))
		return false;
	return sp > top->sp || (top->sp - sp > SAME_STACK_BYTES && LOAD(slot->has_switched_stacks));
}

static int32_t add_frames(struct image *image, int32_t tail, size_t count, bool rooted)
{
	struct facts *facts = image->facts;
	struct folding folding;
	enum node_kind kind = rooted ? NODE_HOST : NODE_LOOSE;

	folding_begin(&folding, facts);
	while (count-- > 0)
		folding_push(&folding, frames[count].pc ? frames[count].pc : FOLDED_CUT);
	for (uint32_t i = 0; i < folding.count; i++, kind = NODE_NATIVE)
		tail = folding.frames[i] == FOLDED_CUT
			       ? facts_node(facts, tail, NODE_OVERFLOW, 0)
			       : facts_node(facts, tail, kind,
					    image_code(image, folding.frames[i]));
	facts->stacks++;
	facts->rooted_stacks += rooted;
	facts->losses[LOST_MIDDLES] += folding.is_cut;
	return tail;
}

/* The frames from the one that runs the shadow frame `top` inwards. */
static int32_t unwind_tail(struct task *task, struct unwind_request *request,
			   const struct shadow_frame *top)
{
	const struct slot *slot = task_slot(task);
	bool rooted;

	request->find_table = find_table;
	request->process = task;
	/* A coroutine's first frame stands for no native one. */
	request->known_sp = top->entry == BARRIER_ENTRY ? UINT64_MAX : top->sp;

	size_t found = unwind_stack(request, frames, MAX_NATIVE_FRAMES, &rooted);
	size_t count = top->entry == BARRIER_ENTRY ? 0 : frames_under(slot, top, found);
	int32_t tail = -1;

	if (count)
		return add_frames(task->image, tail, count, true);
	if (is_elsewhere(slot, top, request->sp, rooted))
		tail = facts_node(task->image->facts, -1, NODE_ELSEWHERE, 0);
	return add_frames(task->image, tail, found, rooted);
}

static void unwind_capture(struct recording *recording, struct task *task, const struct slot *slot,
			   const struct capture *capture)
{
	struct image *image = task->image;
	struct unwind_request request = {
		.pc = capture->pc, .sp = capture->sp, .fp = capture->fp, .lr = capture->lr};
	struct held_object held[MAX_HELD];
	uint32_t held_count = read_held(capture->held, held);
	int32_t path = path_node(image, slot, capture->top.path);
	code_t function = function_code(image, capture->top.function);

	/* The thread has left a stack that was never seen, perhaps for one that ends alike. */
	if (!path_is_known(image, capture->top.path))
		return;
	/* The path was cut short, so the tail's own function is not in it. */
	if (function && (path < 0 || node_at(&recording->facts, path)->code != function))
		return;
	use_copy(&request, shared_copy(image, capture->stack), capture->stack);

	struct stack_sample sample = {
		.phase = phase_of(image, &capture->transition),
		.seen = {{path, unwind_tail(task, &request, &capture->top),
			  held_list(image, held, held_count)},
			 holdings_of(image, held, held_count)},
		.previous = task->last_stack,
	};

	matching_remember(recording, task, sample.phase, sample.seen);
	task->last_stack = (int32_t)recording->window.stacks.count;
	VECTOR_PUSH(&recording->window.stacks, sample);
}

void native_collect_capture(struct recording *recording, struct task *task)
{
	struct slot *slot = task_slot(task);

	/* Acquire and release: take_capture() leaves a full capture alone until it is cleared. */
	if (!slot || !LOAD_ACQUIRE(slot->capture.full))
		return;

	struct capture capture = slot->capture;
	bool is_working = !capture.transition.object_class ||
			  ((capture.transition.flags & TRANSITION_LAPSES) &&
			   LOAD(slot->polling_until_ns) < capture.time_ns);

	image_look_at(task->image, capture.time_ns);
	if (is_working && capture.time_ns >= task->start_ns)
		unwind_capture(recording, task, slot, &capture);
	image_look_at(task->image, UINT64_MAX);
	task->has_fresh_capture = true;
	STORE_RELEASE(slot->capture.full, 0);
}

int32_t native_lone_frame(struct recording *recording, code_t code)
{
	recording->facts.stacks += recording->reads_stacks;
	return facts_node(&recording->facts, -1, NODE_LOOSE, code);
}

void native_note_refusal(struct recording *recording, const struct task *task)
{
	/* Until libqprof has loaded, nothing has asked the kernel to let the sampler in. */
	if ((errno == EPERM || errno == EACCES || errno == ENOSYS) && task->image->header)
		recording->facts.warnings[WARN_NO_PTRACE] = true;
}

bool native_read_tail(struct recording *recording, const struct sighting *sighting,
		      const struct caller *registers, bool pc_is_return,
		      bool (*stood_still)(const struct sighting *), int32_t *tail)
{
	struct task *task = sighting->task;
	const struct slot *slot = task_slot(task);
	struct shadow_frame top;
	struct unwind_request request = {.pc = registers->pc,
					 .sp = registers->sp,
					 .fp = registers->fp,
					 .pc_is_return = pc_is_return};
	struct stack_copy copy = {.top_address = registers->sp, .top_bytes = UNBOUNDED_STACK_BYTES};

	if (!recording->reads_stacks)
		return false;
	if (!slot || !path_find_frame(task->image, slot, sighting->path, &top))
		top = no_frame;
	if (is_own_stack(slot, registers->sp))
		copy = stack_copy_plan(registers->sp, LOAD(slot->stack_top), top.sp);

	ssize_t top_bytes =
		procfs_read_memory(task_process_id(task), copy.top_address, copied, copy.top_bytes);

	if (top_bytes < 0)
		native_note_refusal(recording, task);
	if (top_bytes <= 0)
		return false;
	copy.top_bytes = top_bytes;
	if (copy.root_bytes)
		copy.root_bytes =
			read_memory(task, copy.root_address, copied + top_bytes, copy.root_bytes);
	if (!stood_still(sighting))
		return false;
	use_copy(&request, copied, copy);
	*tail = unwind_tail(task, &request, &top);
	return true;
}

bool native_ended_wait(const struct sighting *sighting, int32_t *tail)
{
	struct task *task = sighting->task;
	const struct ended_wait *shared = &task_slot(task)->ended_wait;

	/* Acquire, twice: stack_copy_ending_wait() clears the serial first and sets it last. */
	if (LOAD_ACQUIRE(shared->serial) != sighting->serial)
		return false;

	struct ended_wait wait = *shared;
	const uint8_t *bytes = shared_copy(task->image, wait.stack);
	struct unwind_request request = {.pc = wait.caller.pc,
					 .sp = wait.caller.sp,
					 .fp = wait.caller.fp,
					 .pc_is_return = true};

	if (!bytes)
		return false;
	memcpy(copied, bytes, wait.stack.top_bytes + wait.stack.root_bytes);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (LOAD(shared->serial) != sighting->serial)
		return false;
	/* A task that interrupts a wait has its frame before the wait is seen to end. */
	if (wait.top.path != sighting->path &&
	    !path_find_frame(task->image, task_slot(task), sighting->path, &wait.top))
		return false;
	use_copy(&request, copied, wait.stack);
	*tail = unwind_tail(task, &request, &wait.top);
	return true;
}
