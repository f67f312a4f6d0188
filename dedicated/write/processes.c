#include "dedicated/write/processes.h"
#include "dedicated/sample/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Half a character would have the whole argument spelled in bytes. */
static size_t drop_last_character(char *text, size_t bytes)
{
	size_t kept = bytes - 1;

	while (kept > 0 && bytes - kept < 4 && (text[kept] & 0xc0) == 0x80)
		kept--;
	text[kept] = '\0';
	return kept;
}

static void put_command(json_t *row, const struct facts *facts, const struct process_facts *process)
{
	json_t *arguments = json_array();
	bool is_cut = process->command < 0;

	if (is_cut) {
		json_array_append_new(arguments, json_text(process->name));
	} else {
		char text[COMMAND_BYTES + 1] = "";
		size_t bytes = intern_key_bytes(&facts->commands, process->command);
		size_t room = MIN(facts->longest_name ?: COMMAND_BYTES, COMMAND_BYTES);

		is_cut = bytes >= room;
		bytes = MIN(bytes, room);
		memcpy(text, intern_key(&facts->commands, process->command), bytes);
		if (is_cut)
			bytes = drop_last_character(text, bytes);
		for (size_t at = 0; at < bytes; at += strlen(text + at) + 1)
			json_array_append_new(arguments, json_text(text + at));
	}
	json_object_set_new(row, "command", arguments);
	json_object_set_new(row, "command_cut", json_boolean(is_cut));
}

/* A fault brings in a page, or many if they are huge ones. */
static void put_memory(json_t *row, const struct page_counts *use)
{
	uint64_t page_bytes = sysconf(_SC_PAGESIZE);

	json_object_update_new(
		row, json_pack("{s:I,s:I,s:I,s:I}", "faults",
			       (json_int_t)plausible((int64_t)use->faults), "major_faults",
			       (json_int_t)plausible((int64_t)use->major_faults), "touched_bytes",
			       (json_int_t)plausible(
				       (int64_t)(MAX(use->faults, use->gained_pages) * page_bytes)),
			       "peak_bytes",
			       (json_int_t)plausible((int64_t)(use->peak_pages * page_bytes))));
}

void write_processes(struct writer *writer)
{
	const struct facts *facts = writer->facts;

	write_array_begin(writer, "processes");
	for (size_t i = 0; i < facts->processes.count; i++) {
		const struct process_facts *process = &facts->processes.items[i];
		json_int_t start_ns = moment_in_run(facts, process->start_ns);
		json_int_t end_ns =
			moment_in_run(facts, process->running ? UINT64_MAX : process->end_ns);
		json_t *row =
			json_pack("{s:i,s:o,s:i,s:I,s:b,s:I,s:I}", "pid", process->pid, "name",
				  json_text(process->name), "parent", process->parent, "count",
				  (json_int_t)process->count, "running", process->running > 0,
				  "start_ns", start_ns, "end_ns", MAX(start_ns, end_ns));

		put_command(row, facts, process);
		json_object_set_new(row, "children_ns",
				    json_integer(plausible((int64_t)(process->children_ticks *
								     procfs_tick_ns()))));
		put_memory(row, &process->memory);
		write_element(writer, i, row);
	}
	write_array_end(writer);
}

struct start {
	uint64_t time_ns;
	int32_t thread;
};

static int compare_starts(const void *left, const void *right)
{
	const struct start *a = left;
	const struct start *b = right;

	return a->time_ns == b->time_ns ? a->thread - b->thread : a->time_ns < b->time_ns ? -1 : 1;
}

/* The threads that have started so far. */
struct elders {
	struct intern by_tid; /* a process and a tid -> the latest such thread + 1 */
	struct family {
		int32_t first;
		uint64_t others_end_ns;
	} * families; /* by process */
};

static int32_t *elder_with(struct elders *elders, int32_t process, int32_t tid)
{
	return intern_entry(&elders->by_tid, (int32_t[]){process, tid}, 2 * sizeof(int32_t));
}

static int32_t creator_of(const struct facts *facts, const struct thread_facts *thread,
			  struct elders *elders)
{
	int32_t process =
		thread->is_main ? facts->processes.items[thread->process].parent : thread->process;

	if (process < 0)
		return -1;
	if (thread->creator_tid)
		return *elder_with(elders, process, thread->creator_tid) - 1;

	/* A spawned process cannot tell, but its parent may have had only one thread. */
	const struct family *family = &elders->families[process];

	return thread->is_main && family->others_end_ns < thread->start_ns ? family->first : -1;
}

int32_t *find_creators(const struct facts *facts)
{
	size_t count = facts->threads.count;
	int32_t *creators = xcalloc(count, sizeof(*creators));
	struct start *starts = xcalloc(count, sizeof(*starts));
	struct elders elders = {INTERN_WITH(int32_t),
				xcalloc(facts->processes.count, sizeof(struct family))};

	for (size_t i = 0; i < facts->processes.count; i++)
		elders.families[i].first = -1;
	for (size_t i = 0; i < count; i++)
		starts[i] = (struct start){moment_in_run(facts, facts->threads.items[i].start_ns),
					   (int32_t)i};
	qsort(starts, count, sizeof(*starts), compare_starts);
	for (size_t i = 0; i < count; i++) {
		int32_t id = starts[i].thread;
		const struct thread_facts *thread = &facts->threads.items[id];
		struct family *family = &elders.families[thread->process];

		creators[id] = creator_of(facts, thread, &elders);
		*elder_with(&elders, thread->process, thread->tid) = id + 1;
		if (family->first < 0)
			family->first = id;
		else
			family->others_end_ns =
				MAX(family->others_end_ns, thread->end_ns ?: UINT64_MAX);
	}
	intern_clear(&elders.by_tid);
	free(elders.families);
	free(starts);
	return creators;
}
