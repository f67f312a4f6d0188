/* Reads what a profile says of the run and the machine. */
#include "dump/profile/reader.h"

#include <string.h>

static void read_argument(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->run.command, read_text(reader, entry, "the argument"));
}

static enum run_end read_end(struct reader *reader, const json_t *run)
{
	static const char *const names[] = {"exit", "signal", "died", "running", "detached"};
	const char *name = read_string(reader, run, "end");

	for (size_t end = 0; end < ARRAY_LENGTH(names); end++)
		if (strcmp(name, names[end]) == 0)
			return (enum run_end)end;
	reader_fail(reader, "end", "is not exit, signal, died, running or detached");
	return END_DIED;
}

static void read_launch(struct reader *reader, const json_t *json)
{
	struct run *run = &reader->profile->run;
	json_t *environment = json_object_get(json, "environment");
	const char *name;
	json_t *value;

	read_entries(reader, json, "command", read_argument);
	run->host = read_string(reader, json, "host");
	run->mode = read_string(reader, json, "mode");
	run->started_unix_s = read_amount(reader, field(json, "started_unix_s"));
	run->wall_ns = read_amount(reader, field(json, "wall_ns"));
	run->rank = read_optional(reader, field(json, "rank"), INT32_MAX);
	run->scale = read_optional(reader, field(json, "scale"), INT32_MAX);
	run->status = read_optional(reader, field(json, "status"), INT32_MAX);
	run->end = read_end(reader, json);
	json_object_foreach (environment, name, value)
		VECTOR_PUSH(&run->environment,
			    {profile_keep_string(reader->profile, name, strlen(name)),
			     read_text(reader, value, name)});
}

static void read_cpu(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->machine.cpus,
		    {
			    .id = read_index(reader, field(entry, "id"), PROFILE_MAX_CPUS),
			    .core = read_optional(reader, field(entry, "core"), INT32_MAX),
			    .package = read_optional(reader, field(entry, "package"), INT32_MAX),
			    .numa = read_optional(reader, field(entry, "numa"), INT32_MAX),
			    .speed_percent = (int32_t)read_integer(
				    reader, field(entry, "speed_percent"), 0, 100),
		    });
}

static void read_machine(struct reader *reader, const json_t *json)
{
	struct machine *machine = &reader->profile->machine;

	machine->model = read_string(reader, json, "model");
	read_entries(reader, json, "cpus", read_cpu);
	machine->allowed =
		read_indexes(reader, json_object_get(json, "allowed"), "allowed", PROFILE_MAX_CPUS);
	if (machine->allowed.count == 0)
		FOR_EACH (cpu, &machine->cpus)
			VECTOR_PUSH(&machine->allowed, cpu->id);
	if (machine->allowed.count == 0)
		VECTOR_PUSH(&machine->allowed, 0);
	if (machine->allowed.count > PROFILE_MAX_CPUS || machine->cpus.count > PROFILE_MAX_CPUS)
		reader_fail(reader, "the list of CPUs", "is too long");

	const json_t *quota = read_section(reader, json, "quota");

	if (quota) {
		machine->quota_ns = read_integer(reader, field(quota, "quota_ns"), 1, MAX_AMOUNT);
		machine->period_ns = read_integer(reader, field(quota, "period_ns"), 1, MAX_AMOUNT);
	}
}

static void read_sampler(struct reader *reader, const json_t *json)
{
	reader->profile->sampler = (struct sampler){
		.placement = read_string(reader, json, "placement"),
		.cpus = read_indexes(reader, json_object_get(json, "cpus"), "cpus",
				     PROFILE_MAX_CPUS),
		.snapshots = read_amount(reader, field(json, "snapshots")),
		.cpu_ns = read_amount(reader, field(json, "cpu_ns")),
		.stacks = read_amount(reader, field(json, "stacks")),
		.rooted_stacks = read_amount(reader, field(json, "rooted_stacks")),
		.undecoded_stacks = read_amount(reader, field(json, "undecoded_stacks")),
	};
}

static struct notice read_notice(struct reader *reader, const json_t *entry)
{
	return (struct notice){
		.code = read_string(reader, entry, "code"),
		.message = read_string(reader, entry, "message"),
		.count = read_amount(reader, field(entry, "count")),
	};
}

static void read_loss(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->losses, read_notice(reader, entry));
}

static void read_warning(struct reader *reader, const json_t *entry)
{
	VECTOR_PUSH(&reader->profile->warnings, read_notice(reader, entry));
}

void read_run(struct reader *reader, const json_t *root)
{
	struct reader run = *reader;
	struct reader machine = *reader;
	struct reader sampler = *reader;

	reader->profile->version = read_small(reader, field(root, "version"));
	reader->profile->producer = read_string(reader, root, "producer");
	read_launch(&run, read_section(&run, root, "run"));
	read_machine(&machine, read_section(&machine, root, "machine"));
	read_sampler(&sampler, read_section(&sampler, root, "sampler"));
	read_entries(reader, root, "losses", read_loss);
	read_entries(reader, root, "warnings", read_warning);
}
