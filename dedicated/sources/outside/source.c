#include "dedicated/sources/outside/source.h"

#include "dedicated/sources/outside/access.h"
#include "dedicated/sources/outside/objects.h"
#include "dedicated/sources/outside/reading.h"

#include <stdlib.h>

static void catch_up(struct source *source, struct process_report *report)
{
	report->arguments = outside_of(source)->start_stack;
	probes_tidy(&outside_of(source)->probes, now_ns());
}

static void close_source(struct source *source)
{
	probes_close(&outside_of(source)->probes);
	intern_clear(&outside_of(source)->objects);
	space_free(source->space);
	free(source);
}

static bool request_stack(struct source *source, struct source_thread thread, uint64_t moment_ns)
{
	return outside_of(source)->memory_access != WARN_SHIELDED &&
	       probes_request(&outside_of(source)->probes, thread.tid, moment_ns);
}

static void collect_stacks(struct source *source, struct source_thread thread,
			   stack_sample_list *stacks)
{
	struct probe_sample probed;

	while (probes_take(&outside_of(source)->probes, thread.tid, &probed)) {
		struct native_stack stack = probe_stack(&probed, source->space, thread.memory_id);
		struct registers registers = probe_registers(&probed);
		struct stack_sample sample = {.moment_ns = probed.moment_ns};

		reading_of_sample(outside_of(source), thread, native_unwind(&stack), &probed,
				  &sample.reading);
		sample.seen.where = sample.reading.where;
		if (sample.reading.awaited.object_class >= 0 || sample.reading.team.is_closing)
			sample.seen.where.tail = -1;
		sample.inspection = inspect_sample(&stack, &registers, sample.seen.where.tail,
						   probed.moment_ns);
		/* A lock that spins before it sleeps is one object, and not a busy-wait as well. */
		if (sample.reading.is_in_wait_call)
			sample.inspection.spin_class = 0;
		sample.seen.where.tail =
			native_mark_fault(stack.space->facts, sample.seen.where.tail, &registers);
		VECTOR_PUSH(stacks, sample);
	}
}

static void add_troubles(struct source *source, struct facts *facts)
{
	const struct outside *outside = outside_of(source);

	facts->warnings[WARN_NOT_LOADED] |= !facts->is_attached;
	if (outside->memory_access != WARN_COUNT)
		facts->warnings[outside->memory_access] = true;
	if (outside->probes.refusal)
		facts->warnings[access_explain_probe(outside->probes.refusal)] = true;
}

struct source *outside_source_open(struct facts *facts, pid_t pid)
{
	static const struct source_methods methods = {
		.catch_up = catch_up,
		.close = close_source,
		.read_sleep = reading_of_sleep,
		.find_holder = objects_find_holder,
		.request_stack = request_stack,
		.collect_stacks = collect_stacks,
		.add_troubles = add_troubles,
	};
	struct outside *outside = xcalloc(1, sizeof(*outside));
	struct task_stat stat = {0};

	space_init(&outside->space, facts, pid);
	procfs_read_process(pid, &stat);
	outside->start_stack = stat.start_stack > 1 ? stat.start_stack : 0;
	outside->memory_access = access_to_memory(pid);
	outside->objects = INTERN_WITH(struct known_object);
	outside->source = (struct source){.methods = &methods,
					  .space = &outside->space,
					  .expects_access = outside->memory_access == WARN_COUNT};
	return &outside->source;
}
