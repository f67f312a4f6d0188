/* Reads the code, the threads and the objects of a profile. */
#include "dump/profile/languages.h"
#include "dump/profile/reader.h"

#include <string.h>

#define MAX_THREADS 262144

static void read_file(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->files, read_text(reader, entry, "the path"));
}

static void read_target(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->targets, read_text(reader, entry, "the name"));
}

static void read_module(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->modules,
		    {read_string(reader, entry, "path"), read_string(reader, entry, "build_id"),
		     read_flag(entry, "symbols"), read_flag(entry, "lines")});
}

static enum role read_role(const json_t *entry)
{
	const char *name = json_string_value(json_object_get(entry, "role"));

	for (enum role role = ROLE_PROGRAM; name && role <= ROLE_OMP_TASK; role++)
		if (strcmp(name, role_name(role)) == 0)
			return role;
	return ROLE_PROGRAM;
}

static uint64_t read_address(struct reader *reader, struct value value)
{
	return (uint64_t)read_integer(reader, value, INT64_MIN, INT64_MAX);
}

static void read_function(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;
	struct function function = {
		.name = read_string(reader, entry, "name"),
		.module = read_optional(reader, field(entry, "module"), profile->modules.count),
		.file = read_optional(reader, field(entry, "file"), profile->files.count),
		.line = read_small(reader, field(entry, "line")),
		.role = read_role(entry),
		.address = read_address(reader, field(entry, "address")),
		.has_no_hooks = json_is_true(json_object_get(entry, "counted_by_pg")),
		.is_hidden_from_gprof = json_object_get(entry, "gprof_address"),
		.gprof_address = read_address(reader, field(entry, "gprof_address")),
	};

	VECTOR_PUSH(&profile->functions, function);
}

static void read_location(struct reader *reader, const struct row *row)
{
	struct profile *profile = reader->profile;
	struct location location = {
		.function = read_index(reader, cell(row, 0, "function"), profile->functions.count),
		.file = read_optional(reader, cell(row, 1, "file"), profile->files.count),
		.line = read_small(reader, cell(row, 2, "line")),
		.address = read_address(reader, cell(row, 3, "address")),
		.inlined = read_small(reader, cell(row, 4, "inlined")) != 0,
	};

	VECTOR_PUSH(&profile->locations, location);
}

static void read_group(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->groups,
		    {read_string(reader, entry, "name"),
		     read_optional(reader, field(entry, "creator"), profile->locations.count),
		     read_flag(entry, "openmp"), (int32_t)profile->groups.count});
}

static void read_object(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;
	struct object object = {
		.name = read_string(reader, entry, "name"),
		.kind = (enum object_kind)read_index(reader, field(entry, "kind"), KIND_COUNT),
		.file = read_optional(reader, field(entry, "file"), profile->files.count),
		.line = read_small(reader, field(entry, "line")),
		.instances = read_amount(reader, field(entry, "instances")),
		.creator = read_indexes(reader, json_object_get(entry, "creator"), "creator",
					profile->locations.count),
		.estimated = json_is_true(json_object_get(entry, "estimated")),
	};

	object.sampled_only = object.kind == KIND_POLLED_LOCK ||
			      object.kind == KIND_POLLED_BARRIER ||
			      (object.kind == KIND_POLL && profile->version >= 2);
	VECTOR_PUSH(&profile->objects, object);
}

static bool is_program_code(const struct profile *profile, int32_t location)
{
	return function_is_programs(profile, location_function(profile, location));
}

/* By the first letter of its suffix, as C, C++ and Fortran have them. */
static bool is_compiled_file(const struct profile *profile, int32_t file)
{
	const char *dot = file < 0 ? NULL : strrchr(profile->files.items[file], '.');

	return dot && dot[1] && strchr("cCfF", dot[1]);
}

/* A header's inline function is like a macro: the line that uses it is the one to change. */
static bool is_inline_helper(const struct profile *profile, int32_t index, int32_t caller)
{
	const struct location *location = &profile->locations.items[index];

	return location->inlined && location->file != profile->locations.items[caller].file &&
	       !is_compiled_file(profile, location->file) &&
	       !strstr(function_name(profile, location->function), "::");
}

static void derive_context(const struct profile *profile, struct context *context)
{
	struct context above = {
		.leaf = PROFILE_NONE, .culprit = PROFILE_NONE, .held = PROFILE_NONE};

	if (context->parent >= 0) {
		const struct context *parent = &profile->contexts.items[context->parent];

		if (context->kind != FRAME_THREAD)
			above = *parent;
		above.depth = parent->depth;
	}
	context->depth = above.depth + 1;
	context->held = context->kind == FRAME_HELD ? (int32_t)profile->contexts.count : above.held;
	context->leaf = above.leaf;
	context->culprit = above.culprit;

	/* With no stack, the place that took a lock is the best that is known of its holder. */
	int32_t location = context->kind == FRAME_CODE ? context->index : context->site;

	if (location < 0 || (context->kind != FRAME_CODE && above.leaf >= 0))
		return;
	context->leaf = location;
	if (above.culprit < 0 || !is_program_code(profile, above.culprit) ||
	    (is_program_code(profile, location) &&
	     !is_inline_helper(profile, location, above.culprit)))
		context->culprit = location;
}

static void read_context(struct reader *reader, const struct row *row)
{
	struct profile *profile = reader->profile;
	const size_t counts[] = {profile->locations.count, profile->objects.count,
				 profile->groups.count};
	struct context context = {
		.parent = read_optional(reader, cell(row, 0, "parent"), profile->contexts.count),
		.kind = (enum frame_kind)read_index(reader, cell(row, 1, "frame_kind"),
						    ARRAY_LENGTH(counts)),
		.site = read_optional(reader, cell(row, 3, "site"), profile->locations.count),
	};

	context.index = read_index(reader, cell(row, 2, "index"), counts[context.kind]);
	if (reader->problem->found)
		return;
	derive_context(profile, &context);
	VECTOR_PUSH(&profile->contexts, context);
}

static void read_cpu_set(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->cpu_sets,
		    read_indexes(reader, entry, "cpu", PROFILE_MAX_CPUS));
}

static void read_thread_set(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->thread_sets,
		    read_indexes(reader, entry, "thread", profile->threads.count));
}

static void read_affinity(struct reader *reader, const struct row *row)
{
	struct profile *profile = reader->profile;

	VECTOR_PUSH(&profile->threads.items[profile->threads.count - 1].affinity,
		    {read_amount(reader, cell(row, 0, "moment_ns")),
		     read_index(reader, cell(row, 1, "cpu_set"), profile->cpu_sets.count)});
}

static void read_thread(struct reader *reader, const json_t *entry)
{
	struct profile *profile = reader->profile;
	const json_t *states = json_object_get(entry, "state_ns");
	struct value stuck = field(entry, "stuck_ns");
	struct thread thread = {
		.name = read_string(reader, entry, "name"),
		.tid = read_small(reader, field(entry, "tid")),
		.nice = read_small(reader, field(entry, "nice")),
		.process = read_optional(reader, field(entry, "process"), profile->processes.count),
		.group = read_optional(reader, field(entry, "group"), profile->groups.count),
		.creator = read_optional(reader, field(entry, "creator"), MAX_THREADS),
		.count = read_amount(reader, field(entry, "count")) ?: 1,
		.start_ns = read_amount(reader, field(entry, "start_ns")),
		.end_ns = read_amount(reader, field(entry, "end_ns")),
		.user_ns = read_amount(reader, field(entry, "user_ns")),
		.system_ns = read_amount(reader, field(entry, "system_ns")),
		.voluntary_switches = read_amount(reader, field(entry, "voluntary_switches")),
		.forced_switches = read_amount(reader, field(entry, "forced_switches")),
		.migrations = read_amount(reader, field(entry, "migrations")),
		.wait_ns = read_amount(reader, field(entry, "wait_ns")),
		.unlock_ns = read_amount(reader, field(entry, "unlock_ns")),
		.stuck_ns = stuck.type == VALUE_MISSING ? PROFILE_NONE : read_amount(reader, stuck),
	};

	for (size_t state = 0; state < STATE_WASTING; state++)
		thread.state_ns[state] =
			read_amount(reader, value_of(json_array_get(states, state), "state_ns"));
	VECTOR_PUSH(&profile->threads, thread);
	read_nested_rows(reader, entry, "affinity", 2, read_affinity);
	if (profile->threads.count > MAX_THREADS)
		problem_set(reader->problem, "too large: over %d threads", MAX_THREADS);
}

void read_tables(struct reader *reader, const struct document *document)
{
	const json_t *root = document->root;

	read_entries(reader, root, "files", read_file);
	read_entries(reader, root, "targets", read_target);
	read_entries(reader, root, "modules", read_module);
	read_entries(reader, root, "functions", read_function);
	if (!reader->problem->found)
		profile_demote_runtimes(reader->profile);
	read_rows(reader, &document->locations, "locations", 5, read_location);
	read_entries(reader, root, "groups", read_group);
	read_entries(reader, root, "objects", read_object);
	read_rows(reader, &document->contexts, "contexts", 4, read_context);
	read_entries(reader, root, "cpu_sets", read_cpu_set);
	read_entries(reader, root, "threads", read_thread);
	read_entries(reader, root, "thread_sets", read_thread_set);
}
