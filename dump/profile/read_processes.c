/* Reads the processes of a profile, and works out what version 1 does not say of them. */
#include "dump/profile/reader.h"

#include <stdlib.h>
#include <sys/param.h>

static void read_argument(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->processes.items[profile->processes.count - 1].command,
		    read_text(reader, entry, "the argument"));
}

static int64_t read_moment(struct reader *reader, struct value value)
{
	return value.type == VALUE_MISSING ? PROFILE_NONE : read_amount(reader, value);
}

static void read_process(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->processes,
		    {
			    .name = read_string(reader, entry, "name"),
			    .pid = read_small(reader, field(entry, "pid")),
			    .parent = read_optional(reader, field(entry, "parent"),
						    profile->processes.count),
			    .count = read_amount(reader, field(entry, "count")) ?: 1,
			    .start_ns = read_moment(reader, field(entry, "start_ns")),
			    .end_ns = read_moment(reader, field(entry, "end_ns")),
			    .children_ns = read_amount(reader, field(entry, "children_ns")),
			    .faults = read_amount(reader, field(entry, "faults")),
			    .major_faults = read_amount(reader, field(entry, "major_faults")),
			    .touched_bytes = read_amount(reader, field(entry, "touched_bytes")),
			    .peak_bytes = read_amount(reader, field(entry, "peak_bytes")),
			    .running = read_flag(entry, "running"),
			    .command_cut = read_flag(entry, "command_cut"),
		    });
	read_entries(reader, entry, "command", read_argument);
}

void read_processes(struct reader *reader, const json_t *root)
{
	read_entries(reader, root, "processes", read_process);
}

static void complete_command(const struct profile *profile, struct process *process)
{
	if (!process->command.count && process == profile->processes.items)
		FOR_EACH (argument, &profile->run.command)
			VECTOR_PUSH(&process->command, *argument);
	if (process->command.count)
		return;
	VECTOR_PUSH(&process->command, process->name);
	process->command_cut = true;
}

static void complete_lives(struct profile *profile)
{
	struct life {
		bool has_threads;
		int64_t start_ns, end_ns;
	} *lives = xcalloc(profile->processes.count, sizeof(*lives));

	FOR_EACH (thread, &profile->threads) {
		if (thread->process < 0)
			continue;

		struct life *life = &lives[thread->process];

		life->start_ns = life->has_threads ? MIN(life->start_ns, thread->start_ns)
						   : thread->start_ns;
		life->end_ns = MAX(life->end_ns, thread->end_ns);
		life->has_threads = true;
	}
	for (size_t i = 0; i < profile->processes.count; i++) {
		struct process *process = &profile->processes.items[i];

		if (process->start_ns < 0)
			process->start_ns = lives[i].start_ns;
		if (process->end_ns < 0)
			process->end_ns = lives[i].end_ns;
		process->end_ns = MAX(process->end_ns, process->start_ns);
	}
	free(lives);
}

/* Threads are in no particular order, so it takes their starts to rule out a circle. */
static void check_creators(struct reader *reader)
{
	const struct profile *profile = reader->profile;
	const struct thread *threads = profile->threads.items;

	for (int32_t i = 0; i < (int32_t)profile->threads.count; i++) {
		int32_t creator = threads[i].creator;

		if (creator >= (int32_t)profile->threads.count ||
		    (creator >= 0 &&
		     threads[creator].start_ns + (creator >= i) > threads[i].start_ns))
			reader_fail(
				&(struct reader){reader->profile, reader->problem, "threads", i},
				"creator", "is not an earlier thread");
	}
}

void complete_processes(struct reader *reader)
{
	if (reader->problem->found)
		return;
	FOR_EACH (process, &reader->profile->processes)
		complete_command(reader->profile, process);
	complete_lives(reader->profile);
	check_creators(reader);
}
