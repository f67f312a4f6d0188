#include "dedicated/write/threads.h"

#include "dedicated/write/code.h"
#include "dedicated/write/contexts.h"
#include "dedicated/write/processes.h"

#include <stdlib.h>

/* A runtime's start function, such as std::thread's, says less than the one that it calls. */
static const char *group_name(const struct writer *writer, int32_t id, int32_t seen_function)
{
	const struct group_row *group = intern_key(&writer->groups, id);

	if (group->creator == MAIN_GROUP)
		return "main";
	if (group->is_openmp)
		return "OpenMP worker";
	if (group->start >= 0 && source_of(writer, group->start)->role == ROLE_PROGRAM)
		return source_of(writer, group->start)->name;
	return seen_function >= 0 ? source_of(writer, seen_function)->name : "thread";
}

static json_t *thread_name(const struct writer *writer, const struct thread_facts *thread,
			   const char *group, struct intern *taken)
{
	const struct facts *facts = writer->facts;
	const struct process_facts *process = &facts->processes.items[thread->process];
	bool is_later_main = thread->is_main && thread->process > 0;

	if (*thread->name)
		return json_text(thread->name);

	char *stem =
		is_later_main ? xasprintf("%s %d", process->name, process->pid) : xstrdup(group);
	uint32_t *count = intern_value(taken, intern_string(taken, stem));
	char *name = thread->is_main ? xstrdup(stem) : xasprintf("%s %u", stem, ++*count);
	json_t *text = json_text(name);

	free(stem);
	free(name);
	return text;
}

static json_t *thread_json(const struct facts *facts, const struct thread_facts *thread)
{
	const struct thread_totals *totals = &thread->totals;
	const uint64_t *state_ns = thread->state_ns;
	int64_t start_ns = moment_in_run(facts, thread->start_ns);
	int64_t end_ns = moment_in_run(facts, thread->end_ns ? thread->end_ns : UINT64_MAX);
	const struct {
		const char *key;
		int64_t value;
	} numbers[] = {
		{"tid", thread->tid},
		{"process", thread->process},
		{"count", (int64_t)thread->count},
		{"start_ns", start_ns},
		{"end_ns", end_ns > start_ns ? end_ns : start_ns},
		{"user_ns", (int64_t)totals->user_ns},
		{"system_ns", (int64_t)totals->system_ns},
		{"voluntary_switches", (int64_t)totals->voluntary_switches},
		{"forced_switches", (int64_t)totals->forced_switches},
		{"migrations", (int64_t)thread->migrations},
		{"wait_ns", (int64_t)totals->wait_ns},
		{"unlock_ns", (int64_t)totals->unlock_ns},
	};
	json_t *row =
		json_pack("{s:i,s:o,s:[],s:o}", "nice", thread->nice, "state_ns",
			  JSON_ROW(state_ns[0], state_ns[1], state_ns[2], state_ns[3]), "affinity",
			  "stuck_ns",
			  thread->stuck_ns ? json_integer(moment_in_run(facts, thread->stuck_ns))
					   : json_null());

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		json_object_set_new(row, numbers[i].key, json_integer(plausible(numbers[i].value)));
	return row;
}

static void write_groups(struct writer *writer, const int32_t *seen_functions)
{
	write_array_begin(writer, "groups");
	for (int32_t id = 0; id < (int32_t)writer->groups.count; id++) {
		const struct group_row *group = intern_key(&writer->groups, id);

		write_element(writer, id,
			      json_pack("{s:o,s:i,s:b}", "name",
					json_text(group_name(writer, id, seen_functions[id])),
					"creator", group->creator < 0 ? -1 : group->creator,
					"openmp", group->is_openmp));
	}
	write_array_end(writer);
}

/* Sets each thread's group; returns the function that each group's threads start in, or -1. */
static int32_t *find_groups(struct writer *writer, int32_t *groups, int32_t *functions)
{
	const struct facts *facts = writer->facts;

	for (size_t i = 0; i < facts->threads.count; i++) {
		groups[i] = group_of(writer, &facts->threads.items[i]);
		functions[i] = outermost_function(writer, facts->threads.items[i].long_work);
		if (functions[i] < 0)
			functions[i] =
				outermost_function(writer, facts->threads.items[i].last_work);
	}

	int32_t *seen_functions =
		xreallocarray(NULL, writer->groups.count, sizeof(*seen_functions));

	for (size_t id = 0; id < writer->groups.count; id++)
		seen_functions[id] = -1;
	for (size_t i = 0; i < facts->threads.count; i++) {
		if (functions[i] >= 0)
			seen_functions[groups[i]] = functions[i];
	}
	return seen_functions;
}

void write_threads(struct writer *writer)
{
	const struct facts *facts = writer->facts;
	int32_t *groups = xcalloc(facts->threads.count, sizeof(*groups));
	int32_t *functions = xcalloc(facts->threads.count, sizeof(*functions));
	int32_t *seen_functions = find_groups(writer, groups, functions);
	int32_t *creators = find_creators(facts);
	struct intern taken = INTERN_WITH(uint32_t);
	json_t *threads = json_array();

	for (size_t i = 0; i < facts->threads.count; i++) {
		const struct thread_facts *thread = &facts->threads.items[i];
		int32_t function = functions[i] >= 0 ? functions[i] : seen_functions[groups[i]];
		json_t *row = thread_json(facts, thread);

		json_object_set_new(row, "creator", json_integer(creators[i]));
		json_object_set_new(row, "group", json_integer(groups[i]));
		json_object_set_new(row, "name",
				    thread_name(writer, thread,
						group_name(writer, groups[i], function), &taken));
		json_array_append_new(threads, row);
	}
	for (size_t i = 0; i < facts->affinities.count; i++) {
		const struct affinity_change *change = &facts->affinities.items[i];

		json_array_append_new(
			json_object_get(json_array_get(threads, change->thread), "affinity"),
			JSON_ROW(moment_in_run(facts, change->time_ns), change->cpu_set));
	}
	write_member(writer, "threads", threads);
	write_groups(writer, seen_functions);
	write_processes(writer);
	intern_clear(&taken);
	free(creators);
	free(groups);
	free(functions);
	free(seen_functions);
}
