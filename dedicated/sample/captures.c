#include "dedicated/sample/captures.h"

#include "dedicated/sample/tasks.h"

#include <stdlib.h>
#include <string.h>

/* `unwound` is NULL if that is yet to be done. */
static struct stack_sample sample_of(const struct stack_capture *capture,
				     const struct unwound_stack *unwound)
{
	struct address_space *space = capture->stack.space;
	struct stack_sample sample = capture->sample;

	if (!space)
		return sample;

	struct address_view present = space->view;

	space->view = capture->view;

	int32_t tail =
		unwound ? native_count(space->facts, *unwound) : native_unwind(&capture->stack);

	sample.inspection =
		inspect_sample(&capture->stack, &capture->registers, tail, capture->time_ns);
	sample.seen.where.tail = native_mark_fault(space->facts, tail, &capture->registers);
	space->view = present;
	return sample;
}

void captures_collect(struct task *task, stack_sample_list *samples)
{
	struct source *source = task->image->source;
	struct stack_capture capture;

	if (!SOURCE_ASK(source, open_capture, task_thread(task), &capture))
		return;
	VECTOR_PUSH(samples, sample_of(&capture, NULL));
	SOURCE_CALL(source, close_capture, task_thread(task));
}

static void keep_bytes(struct capture_batch *batch, const struct native_stack *stack)
{
	size_t first = batch->bytes.count;
	size_t count = stack->bytes ? stack->parts.top_bytes + stack->parts.root_bytes : 0;

	if (!count)
		return;
	batch->bytes.count += count;
	batch->bytes.items =
		vector_reserve(batch->bytes.items, &batch->bytes.capacity, batch->bytes.count, 1);
	memcpy(batch->bytes.items + first, stack->bytes, count);
}

/* The threads of a process come one after another, and share one copy of its modules. */
static void keep_modules(struct capture_batch *batch, struct kept_capture *kept)
{
	const struct kept_capture *last =
		batch->captures.count ? &batch->captures.items[batch->captures.count - 1] : NULL;

	if (last && last->source == kept->source) {
		kept->first_module = last->first_module;
	} else {
		kept->first_module = batch->modules.count;
		space_add_to_atlas(kept->source->space, &batch->modules);
	}
	kept->module_count = batch->modules.count - kept->first_module;
}

void captures_keep(struct snapshot *snapshot)
{
	struct capture_batch *batch = &snapshot->captures;

	snapshot->keeps_captures = true;
	batch->captures.count = batch->bytes.count = batch->modules.count = 0;
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct task *task = snapshot->sightings.items[i].task;
		struct kept_capture kept = {.task = task, .first_byte = batch->bytes.count};

		if (!task->image || snapshot->sightings.items[i].question == ASK_NOTHING ||
		    !SOURCE_ASK(task->image->source, open_capture, task_thread(task),
				&kept.capture))
			continue;
		kept.source = task->image->source;
		keep_bytes(batch, &kept.capture.stack);
		SOURCE_CALL(task->image->source, close_capture, task_thread(task));
		keep_modules(batch, &kept);
		VECTOR_PUSH(&batch->captures, kept);
	}
}

void captures_unwind(struct capture_batch *batch, struct facts *facts)
{
	for (size_t i = 0; i < batch->captures.count; i++) {
		struct kept_capture *kept = &batch->captures.items[i];
		struct native_stack *stack = &kept->capture.stack;

		if (!stack->bytes || !batch->bytes.items)
			continue;
		stack->bytes = batch->bytes.items + kept->first_byte;
		kept->is_unwound =
			kept->module_count &&
			native_unwind_known(stack, facts, &batch->modules.items[kept->first_module],
					    kept->module_count, &kept->unwound);
	}
}

bool captures_complete(struct capture_batch *batch, size_t index, struct stack_sample *sample)
{
	const struct kept_capture *kept = &batch->captures.items[index];

	if (!kept->task->image || kept->task->image->source != kept->source)
		return false;
	*sample = sample_of(&kept->capture, kept->is_unwound ? &kept->unwound : NULL);
	return true;
}

void captures_free(struct capture_batch *batch)
{
	free(batch->captures.items);
	free(batch->bytes.items);
	free(batch->modules.items);
}
