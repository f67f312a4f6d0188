#include "dedicated/write/profile.h"

#include "dedicated/write/code.h"
#include "dedicated/write/contexts.h"
#include "dedicated/write/counters.h"
#include "dedicated/write/objects.h"
#include "dedicated/write/snapshots.h"
#include "dedicated/write/threads.h"
#include "lib/contract/cpu_timers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Below either, time in the kernel is too little to warn of. */
#define NOTABLE_SYSTEM_SHARE 0.1
#define NOTABLE_SYSTEM_NS (50 * NS_PER_MS)

struct notice {
	const char *code;
	const char *message;
};

#define NOTICE(enumerator, code, message) {code, message},

static json_t *json_optional(int value)
{
	return value < 0 ? json_null() : json_integer(value);
}

static json_t *environment_json(char **environment)
{
	static const char *const patterns[] = {"OMP_*", "GOMP_*", "KMP_*", "*_NUM_THREADS"};
	json_t *variables = json_object();

	for (char **assignment = environment ? environment : environ; *assignment; assignment++) {
		char *name = xstrdup(*assignment);
		char *value = strchr(name, '=');

		if (value)
			*value++ = '\0';
		for (size_t i = 0; value && i < ARRAY_LENGTH(patterns); i++) {
			if (fnmatch(patterns[i], name, 0) == 0)
				json_object_set_new(variables, name, json_text(value));
		}
		free(name);
	}
	return variables;
}

static json_t *run_json(const struct facts *facts, const struct launch *launch)
{
	static const char *const ends[] = {[END_RUNNING] = "running",
					   [END_EXIT] = "exit",
					   [END_SIGNAL] = "signal",
					   [END_DIED] = "died",
					   [END_DETACHED] = "detached"};
	json_t *command = json_array();
	struct utsname system = {0};

	uname(&system);
	for (char **argument = launch->command; *argument; argument++)
		json_array_append_new(command, json_text(*argument));
	return json_pack("{s:o,s:o,s:I,s:o,s:o,s:s,s:I,s:s,s:o,s:o}", "command", command, "host",
			 json_text(system.nodename), "started_unix_s",
			 (json_int_t)launch->started_unix_s, "rank", json_optional(launch->rank),
			 "scale", json_optional(launch->scale ? launch->scale : -1), "mode",
			 launch->mode, "wall_ns", (json_int_t)facts->series.duration_ns, "end",
			 ends[launch->end], "status", json_optional(launch->status), "environment",
			 environment_json(launch->environment));
}

static json_t *machine_json(const struct facts *facts, const struct launch *launch)
{
	hwloc_const_bitmap_t all = hwloc_topology_get_complete_cpuset(launch->placement->topology);
	hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
	json_t *cpus = json_array();
	json_t *allowed_ids = json_array();
	struct cpu_position position;

	for (int cpu = hwloc_bitmap_first(all); cpu >= 0; cpu = hwloc_bitmap_next(all, cpu)) {
		if (placement_position(launch->placement, cpu, &position))
			json_array_append_new(
				cpus, json_pack("{s:i,s:i,s:i,s:i,s:i}", "id", cpu, "core",
						position.core, "package", position.package, "numa",
						position.numa, "speed_percent",
						placement_speed_percent(launch->placement, cpu)));
	}
	for (size_t i = 0; i < facts->allowed_cpus.count; i++)
		hwloc_bitmap_set(allowed, facts->allowed_cpus.items[i]);
	for (int cpu = hwloc_bitmap_first(allowed); cpu >= 0; cpu = hwloc_bitmap_next(allowed, cpu))
		json_array_append_new(allowed_ids, json_integer(cpu));
	hwloc_bitmap_free(allowed);

	json_t *quota =
		facts->quota.quota_ns
			? json_pack("{s:I,s:I}", "quota_ns", (json_int_t)facts->quota.quota_ns,
				    "period_ns", (json_int_t)facts->quota.period_ns)
			: json_null();

	return json_pack("{s:o,s:o,s:o,s:o}", "model",
			 json_text(placement_model(launch->placement)), "cpus", cpus, "allowed",
			 allowed_ids, "quota", quota);
}

static json_t *sampler_json(const struct facts *facts)
{
	static const char *const seats[] = {
		[SEAT_SHARED] = "shared", [SEAT_FREE] = "free", [SEAT_DEDICATED] = "dedicated"};
	uint64_t snapshots = 0;
	int usual = SEAT_SHARED;

	for (int seat = 0; seat < SEAT_COUNT; seat++) {
		snapshots += facts->snapshots[seat];
		if (facts->snapshots[seat] > facts->snapshots[usual])
			usual = seat;
	}
	return json_pack("{s:s,s:o,s:I,s:I,s:I,s:I,s:I}", "placement", seats[usual], "cpus",
			 json_ids(facts->sampler_cpus.items, facts->sampler_cpus.count),
			 "snapshots", (json_int_t)snapshots, "cpu_ns",
			 (json_int_t)clock_ns(CLOCK_PROCESS_CPUTIME_ID), "stacks",
			 (json_int_t)facts->stacks, "rooted_stacks",
			 (json_int_t)facts->rooted_stacks, "undecoded_stacks",
			 (json_int_t)facts->undecoded_stacks);
}

static void add_losses(json_t *losses, const struct notice *notices, const uint64_t *counts,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (plausible((int64_t)counts[i]))
			json_array_append_new(losses,
					      json_pack("{s:s,s:I,s:s}", "code", notices[i].code,
							"count", (json_int_t)counts[i], "message",
							notices[i].message));
	}
}

static json_t *losses_json(const struct facts *facts)
{
	static const struct notice runtime[] = {RUNTIME_LOSSES(NOTICE)};
	static const struct notice sampler[] = {SAMPLER_LOSSES(NOTICE)};
	json_t *losses = json_array();

	add_losses(losses, runtime, facts->runtime_losses, LOSS_COUNT);
	add_losses(losses, sampler, facts->losses, LOST_COUNT);
	return losses;
}

static void add_warning(json_t *warnings, const char *code, const char *message)
{
	json_array_append_new(warnings,
			      json_pack("{s:s,s:o}", "code", code, "message", json_text(message)));
}

static bool stacks_miss_kernel_time(const struct facts *facts)
{
	struct utsname kernel;
	double system_ns = 0;
	double user_ns = 0;

	for (size_t i = 0; i < facts->threads.count; i++) {
		system_ns += (double)facts->threads.items[i].totals.system_ns;
		user_ns += (double)facts->threads.items[i].totals.user_ns;
	}
	return facts->stacks && uname(&kernel) == 0 && cpu_timers_interrupt_calls(kernel.release) &&
	       system_ns > NOTABLE_SYSTEM_NS &&
	       system_ns > NOTABLE_SYSTEM_SHARE * (system_ns + user_ns);
}

static json_t *warnings_json(const struct writer *writer)
{
	static const struct notice notices[] = {SAMPLER_WARNINGS(NOTICE)};
	json_t *warnings = json_array();

	for (int i = 0; i < WARN_COUNT; i++) {
		if (writer->facts->warnings[i])
			add_warning(warnings, notices[i].code, notices[i].message);
	}
	if (stacks_miss_kernel_time(writer->facts))
		add_warning(warnings, "user_time_stacks",
			    "Before Linux " DEFERRED_TIMERS_RELEASE
			    " a stack cannot be taken in a running system call, so the time spent "
			    "in those is shared among the functions that ran around them.");
	for (int32_t i = 0; i < (int32_t)writer->modules.count; i++) {
		const struct module *module =
			module_at(writer->facts, *(const int32_t *)intern_key(&writer->modules, i));
		const char *problem = binary_problem(module->binary);

		if (!problem || fnmatch("/tmp/perf-*.map", module->path, 0) == 0)
			continue;

		char *message =
			xasprintf("Functions of %s have no names: %s.", module->path, problem);

		add_warning(warnings, "unreadable_module", message);
		free(message);
	}
	return warnings;
}

static void mark_bodies(const struct writer *writer)
{
	const struct intern *bodies = &writer->facts->bodies;

	for (int32_t i = 0; i < (int32_t)bodies->count; i++) {
		code_t code = *(const code_t *)intern_key(bodies, i);
		bool is_task = *(const bool *)intern_value(bodies, i);

		binary_mark_outlined(binary_of(writer, code), CODE_ADDRESS(code),
				     is_task ? ROLE_OMP_TASK : ROLE_OMP_REGION);
	}
}

static void writer_free(struct writer *writer)
{
	struct intern *tables[] = {&writer->files,     &writer->modules, &writer->functions,
				   &writer->locations, &writer->lines,   &writer->contexts,
				   &writer->groups,    &writer->chains};

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
		intern_clear(tables[i]);
	free(writer->chain_items.items);
	free(writer->class_objects);
}

void profile_write(FILE *out, const struct facts *facts, const struct launch *launch)
{
	struct writer writer = {
		.facts = facts,
		.out = out,
		.functions = INTERN_WITH(struct function_row),
		.lines = INTERN_WITH(int32_t),
		.chains = INTERN_WITH(struct chain),
	};

	write_member(&writer, "format", json_string(PROFILE_FORMAT));
	write_member(&writer, "version", json_integer(PROFILE_VERSION));
	write_member(&writer, "producer", json_string("qprof " QPROF_VERSION));
	write_member(&writer, "run", run_json(facts, launch));
	write_member(&writer, "machine", machine_json(facts, launch));
	write_member(&writer, "losses", losses_json(facts));
	/* Once the program has ended, its CPUs are free. */
	if (launch->end != END_RUNNING)
		code_read_ahead(&writer, facts->allowed_cpus.count);
	mark_bodies(&writer);
	objects_resolve(&writer);
	write_member(&writer, "objects", writer.objects);
	write_stages(&writer);
	write_snapshots(&writer);
	write_threads(&writer);
	write_contexts(&writer);
	write_code_tables(&writer);
	write_member(&writer, "warnings", warnings_json(&writer));
	write_member(&writer, "sampler", sampler_json(facts));
	fputs("\n}\n", out);
	writer_free(&writer);
}
