#include "dedicated/sample/native.h"

#include "dedicated/sample/matching.h"
#include "dedicated/sample/paths.h"
#include "dedicated/sample/tasks.h"
#include "dedicated/symbols/unwind.h"

#include <errno.h>
#include <string.h>

#define MAX_NATIVE_FRAMES 1024
#define MAX_TAIL_FRAMES 192
/* Enough of the stack above a shadow frame to step out of its function. */
#define HOST_FRAME_BYTES 8192

static struct unwind_table *find_table(void *process, uint64_t pc, uint64_t *bias)
{
	struct image *image = process;
	const struct mapped_module *module = image_find_module(image, pc);

	if (!module)
		return NULL;
	*bias = module->bias;
	return module_at(image->facts, module->module)->unwind;
}

/* The frames from the one that runs the shadow frame at `top_sp` inwards. */
static int32_t unwind_tail(struct image *image, struct unwind_request *request, uint64_t top_sp)
{
	struct facts *facts = image->facts;
	struct native_frame frames[MAX_NATIVE_FRAMES];
	bool rooted;

	request->find_table = find_table;
	request->process = image;

	size_t found = unwind_stack(request, frames, MAX_NATIVE_FRAMES, &rooted);
	size_t count = found ? 1 : 0;
	int32_t tail = -1;

	while (count < found && frames[count].sp <= top_sp)
		count++;
	rooted = rooted || count < found || (count && frames[count - 1].sp == top_sp);
	facts->stacks++;
	facts->rooted_stacks += rooted;
	if (count > MAX_TAIL_FRAMES) {
		count = MAX_TAIL_FRAMES;
		rooted = false;
	}
	for (size_t i = count; i-- > 0;) {
		enum node_kind first = rooted ? NODE_HOST : NODE_LOOSE;

		/* Recursion keeps two frames, as on a shadow stack. */
		if (i > 0 && i + 2 < count && frames[i].pc == frames[i + 1].pc &&
		    frames[i].pc == frames[i + 2].pc)
			continue;
		tail = facts_node(facts, tail, i + 1 < count ? NODE_NATIVE : first,
				  image_code(image, frames[i].pc));
	}
	return tail;
}

static void unwind_capture(struct recording *recording, struct task *task, const struct slot *slot,
			   const struct capture *capture)
{
	struct image *image = task->image;
	struct unwind_request request = {
		.pc = capture->pc,
		.sp = capture->sp,
		.fp = capture->fp,
		.lr = capture->lr,
		.stack = image_at(image, capture->page, capture->stack_bytes),
		.stack_address = capture->stack_address,
	};

	request.stack_bytes = request.stack ? capture->stack_bytes : 0;

	struct held_object held[MAX_HELD];
	uint32_t held_count = read_held(capture->held, held);
	struct stack_sample sample = {
		.phase = phase_of(image, &capture->transition),
		.where.path = path_node(image, slot, capture->top.path),
		.where.tail = unwind_tail(image, &request, capture->top.sp),
		.where.held = held_list(image, held, held_count),
		.previous = task->last_stack,
	};
	code_t function = function_code(image, capture->top.function);

	/* The thread has left a stack that was never seen, perhaps for one that ends alike. */
	if (!path_is_known(image, capture->top.path))
		return;
	/* The path was cut short, so the tail's own function is not in it. */
	if (function && (sample.where.path < 0 ||
			 node_at(&recording->facts, sample.where.path)->code != function))
		return;
	matching_remember(recording, sample.phase, sample.where);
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
	STORE_RELEASE(slot->capture.full, 0);
}

bool native_read_tail(struct recording *recording, const struct sighting *sighting,
		      const struct caller *registers, bool pc_is_return,
		      bool (*stood_still)(const struct sighting *), int32_t *tail)
{
	static uint8_t stack[MAX_CAPTURE_BYTES];
	struct image *image = sighting->task->image;
	const struct slot *slot = task_slot(sighting->task);
	struct shadow_frame top = {.sp = UINT64_MAX};
	uint64_t bytes = slot ? LOAD(slot->stack_top) - registers->sp : sizeof(stack);

	if (slot && path_find_frame(image, slot, sighting->path, &top) && top.sp >= registers->sp &&
	    top.sp - registers->sp < bytes && bytes - (top.sp - registers->sp) > HOST_FRAME_BYTES)
		bytes = top.sp - registers->sp + HOST_FRAME_BYTES;

	ssize_t copied =
		recording->reads_stacks
			? procfs_read_memory(task_process_id(sighting->task), registers->sp, stack,
					     bytes < sizeof(stack) ? bytes : sizeof(stack))
			: 0;

	if (copied < 0 && (errno == EPERM || errno == ENOSYS))
		recording->facts.warnings[WARN_NO_PTRACE] = true;
	if (copied > 0 && !stood_still(sighting))
		return false;
	if (copied <= 0)
		*tail = facts_node(&recording->facts, -1, NODE_LOOSE,
				   image_code(image, registers->pc - pc_is_return));
	else
		*tail = unwind_tail(image,
				    &(struct unwind_request){.pc = registers->pc,
							     .sp = registers->sp,
							     .fp = registers->fp,
							     .pc_is_return = pc_is_return,
							     .stack = stack,
							     .stack_address = registers->sp,
							     .stack_bytes = copied},
				    top.sp);
	return true;
}
