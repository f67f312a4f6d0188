#include "dedicated/sources/region/source.h"

#include "dedicated/sample/maps.h"
#include "dedicated/sources/region/catalog.h"
#include "dedicated/sources/region/harvest.h"
#include "dedicated/sources/region/stacks.h"
#include "dedicated/sources/region/threads.h"
#include "dedicated/sources/region/waits.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void collect_triggers(struct reader *reader)
{
	/* Acquire: qprof_trigger() writes the moment before it counts it. */
	uint64_t count = LOAD_ACQUIRE(reader->header->trigger_count);
	uint64_t next = reader->triggers_collected;

	if (count <= next || count >> 48)
		return;
	if (count - next > TRIGGER_RING) {
		reader->facts->losses[LOST_TRIGGERS] += count - TRIGGER_RING - next;
		next = count - TRIGGER_RING;
	}
	for (; next < count; next++)
		facts_add_trigger(reader->facts,
				  LOAD(reader->header->trigger_ns[next % TRIGGER_RING]));
	reader->triggers_collected = count;
}

static void catch_up(struct source *source, struct process_report *report)
{
	struct reader *reader = reader_of(source);

	catalog_refresh(reader);
	collect_triggers(reader);

	const struct region_header *header = reader->header;

	*report = (struct process_report){
		.own_pid = LOAD(header->pid),
		.parent_pid = LOAD(header->parent_pid),
		.start_ns = LOAD(header->start_ns),
		.end_ns = LOAD(header->end_ns),
		.left_children = LOAD(header->left_children),
		.arguments = LOAD(header->arguments),
		.stage_ns = LOAD(header->stage_ns),
	};
	if (report->stage_ns)
		report->stage = catalog_stage(reader, LOAD(header->stage));
	memcpy(report->name, header->comm, COMM_BYTES - 1);
}

static bool read_command(struct source *source, char command[COMMAND_BYTES], size_t *bytes)
{
	const struct region_header *header = reader_of(source)->header;

	*bytes = LOAD(header->command_bytes);
	if (!*bytes || *bytes > COMMAND_BYTES)
		return false;
	memcpy(command, header->command, *bytes);
	return true;
}

static bool is_present(struct source *source)
{
	return maps_has_memfd(source->space->pid, reader_of(source)->inode);
}

static void close_source(struct source *source)
{
	struct reader *reader = reader_of(source);

	munmap(reader->header, reader->mapped_bytes);
	space_free(&reader->space);
	free(reader->slot_pages.items);
	intern_clear(&reader->merged_labels);
	intern_clear(&reader->classes);
	intern_clear(&reader->origins);
	intern_clear(&reader->paths);
	free(reader);
}

static void find_more_modules(struct address_space *space)
{
	catalog_scan((struct reader *)((char *)space - offsetof(struct reader, space)));
}

static const struct source_methods methods = {
	.catch_up = catch_up,
	.read_command = read_command,
	.is_present = is_present,
	.close = close_source,
	.list_threads = threads_list,
	.identify = threads_identify,
	.report_thread = threads_report,
	.collect_ends = threads_collect_ends,
	.expect = waits_expect,
	.observe = waits_observe,
	.read_progress = waits_read_progress,
	.name_sleep = waits_name_sleep,
	.find_wait_end = waits_find_end,
	.takes_part = waits_takes_part,
	.open_capture = stacks_open_capture,
	.close_capture = stacks_close_capture,
	.read_wait_stack = stacks_read_wait,
	.describe_stack = stacks_describe,
	.add_counters = harvest_counters,
	.add_troubles = harvest_troubles,
};

struct source *region_source_open(struct facts *facts, pid_t pid, int region_fd)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	bool is_mapped = reader_map(reader, region_fd);

	close(region_fd);
	if (!is_mapped) {
		free(reader);
		return NULL;
	}
	reader->source = (struct source){&methods, &reader->space, .is_inside = true,
					 .expects_access = true};
	reader->facts = facts;
	reader->classes = reader->origins = reader->paths = INTERN_WITH(int32_t);
	space_init(&reader->space, facts, pid);
	reader->space.find_more = find_more_modules;
	return &reader->source;
}
