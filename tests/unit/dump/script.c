#include "tests/unit/dump/script.h"

#include "dump/formats.h"
#include "dump/subject.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct script script;

static const char skeleton[] =
	"{\"format\": \"qprof\", \"version\": 1, \"run\": {\"command\": [\"app\"], \"end\": "
	"\"exit\"},"
	" \"machine\": {\"allowed\": []}, \"files\": [\"src/app.c\"], \"functions\": [],"
	" \"locations\": [], \"contexts\": [], \"groups\": [], \"objects\": [], \"threads\": [],"
	" \"thread_sets\": [], \"activities\": [], \"snapshots\": [], \"intervals\": [],"
	" \"stages\": [{\"name\": \"\", \"arcs\": [], \"sites\": [], \"waits\": [],"
	" \"instances\": [], \"regions\": []}]}";

static json_t *find_named(const json_t *array, const char *name, size_t *index)
{
	json_t *entry;

	json_array_foreach (array, (*index), entry) {
		const json_t *label =
			json_object_get(entry, "name") ?: json_object_get(entry, "function");

		if (json_is_string(label) && strcmp(json_string_value(label), name) == 0)
			return entry;
	}
	return NULL;
}

json_t *json_at(const json_t *root, const char *path)
{
	char *copy = xstrdup(path);
	char *rest = copy;
	size_t index;

	for (const char *step; root && (step = strsep(&rest, "."));) {
		if (*step == '=')
			root = find_named(root, step + 1, &index);
		else if (json_is_array(root))
			root = json_array_get(root, strtoul(step, NULL, 10));
		else
			root = json_object_get(root, step);
	}
	free(copy);
	return (json_t *)root;
}

double number_in(const json_t *root, const char *path)
{
	return json_is_number(json_at(root, path)) ? json_number_value(json_at(root, path)) : NAN;
}

const char *text_in(const json_t *root, const char *path)
{
	return json_string_value(json_at(root, path)) ?: "null";
}

bool number_is_near(const json_t *root, const char *path, double expected, double tolerance)
{
	if (fabs(number_in(root, path) - expected) <= tolerance)
		return true;
	printf("%s is %.9g, not %.9g\n", path, number_in(root, path), expected);
	return false;
}

bool text_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		printf("\"%s\" is not in:\n%s\n", part, text);
	return strstr(text, part) != NULL;
}

void script_put(const char *path, const char *json)
{
	char *parent = xstrdup(path);
	char *dot = strrchr(parent, '.');

	if (dot)
		*dot = '\0';
	json_object_set_new(dot ? json_at(script.root, parent) : script.root, dot ? dot + 1 : path,
			    json_loads(json, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
	free(parent);
}

void script_append(const char *path, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	json_array_append_new(json_at(script.root, path), json_loads(text, JSON_DECODE_ANY, NULL));
}

void script_begin(int cpus, int thread_count)
{
	json_decref(script.root);
	json_decref(script.row);
	free(script.samples);
	script = (struct script){0};
	script.root = json_loads(skeleton, 0, NULL);
	script.threads = thread_count;
	script.samples = xcalloc((size_t)thread_count, sizeof(*script.samples));
	script.row = json_array();
	for (int cpu = 0; cpu < cpus; cpu++)
		script_append("machine.allowed", "%d", cpu);
	for (int thread = 0; thread < thread_count; thread++) {
		script.samples[thread].activity = PROFILE_NONE;
		script_append("threads",
			      "{\"name\": \"t%d\", \"tid\": %d, \"state_ns\": [0, 0, 0, 0]}",
			      thread, 100 + thread);
	}
}

/* The index of an equal row, which is added if there is none. */
static int32_t intern_row(const char *table, json_t *row)
{
	json_t *array = json_object_get(script.root, table);
	size_t index = 0;

	while (index < json_array_size(array) && !json_equal(json_array_get(array, index), row))
		index++;
	if (index == json_array_size(array))
		json_array_append(array, row);
	json_decref(row);
	return (int32_t)index;
}

int32_t script_object(const char *name, enum object_kind kind)
{
	size_t index;

	if (find_named(json_object_get(script.root, "objects"), name, &index))
		return (int32_t)index;
	return intern_row("objects",
			  json_pack("{ss si si}", "name", name, "kind", kind, "instances", 1));
}

/* Each function has one location, with the same index, on line 10 + that index. */
int32_t script_function(const char *name)
{
	enum role role = *name == '~' ? ROLE_SYSTEM : *name == '!' ? ROLE_QPROF : ROLE_PROGRAM;
	int32_t function =
		intern_row("functions", json_pack("{ss ss}", "name", name + (role != ROLE_PROGRAM),
						  "role", role_name(role)));

	return intern_row("locations", json_pack("[iiiii]", function, 0, 10 + function, 0, 0));
}

static int32_t add_activity(struct activity activity, const char *stack)
{
	char *copy = xstrdup(stack);
	char *rest = copy;
	int32_t context = PROFILE_NONE;
	int32_t caller = PROFILE_NONE;

	for (const char *frame; (frame = strsep(&rest, ";")) && *frame;) {
		json_t *row;

		if (*frame == '@') {
			int32_t group = intern_row("groups", json_pack("{ss si}", "name", frame + 1,
								       "creator", caller));

			row = json_pack("[iiii]", context, FRAME_THREAD, group, PROFILE_NONE);
		} else if (*frame == '+') {
			row = json_pack("[iiii]", context, FRAME_HELD,
					script_object(frame + 1, KIND_MUTEX), caller);
		} else {
			caller = script_function(frame);
			row = json_pack("[iiii]", context, FRAME_CODE, caller, PROFILE_NONE);
		}
		context = intern_row("contexts", row);
	}
	free(copy);
	return intern_row("activities",
			  json_pack("[iiiiii]", activity.state, context, activity.reason,
				    activity.object, activity.object < 0 ? PROFILE_NONE : caller,
				    PROFILE_NONE));
}

int32_t busy(const char *stack)
{
	return add_activity((struct activity){STATE_BUSY, .object = PROFILE_NONE}, stack);
}

int32_t ready(const char *stack)
{
	return add_activity((struct activity){STATE_READY, .object = PROFILE_NONE}, stack);
}

int32_t blocked(enum wait_reason reason, const char *stack)
{
	return add_activity((struct activity){STATE_BLOCKED, reason, .object = PROFILE_NONE},
			    stack);
}

int32_t waiting(enum thread_state state, int32_t object, const char *stack)
{
	return add_activity((struct activity){state, REASON_OBJECT, .object = object}, stack);
}

int32_t threads(int first, int count)
{
	json_t *set = json_array();

	for (int thread = first; thread < first + count; thread++)
		json_array_append_new(set, json_integer(thread));
	return intern_row("thread_sets", set);
}

/* A thread runs on the first CPU of its affinity, or else on the one with its own number. */
static int cpu_of(int thread)
{
	const json_t *entry =
		json_array_get(json_object_get(script.root, "threads"), (size_t)thread);
	const json_t *set = json_at(entry, "affinity.0.1");

	if (!set)
		return thread % (int)json_array_size(json_at(script.root, "machine.allowed"));
	return (int)number_in(
		json_array_get(json_at(script.root, "cpu_sets"), (size_t)json_integer_value(set)),
		"0");
}

void script_set(int first, int count, int32_t activity, int32_t awaited)
{
	for (int thread = first; thread < first + count; thread++) {
		json_t *change = json_pack("[iiii]", thread, activity, cpu_of(thread), awaited);

		script.samples[thread].activity = activity;
		json_array_extend(script.row, change);
		json_decref(change);
	}
}

void script_do(int first, int count, int32_t activity)
{
	script_set(first, count, activity, AWAITED_UNKNOWN);
}

void script_join(int thread, int first, int count)
{
	script_set(thread, 1, waiting(STATE_BLOCKED, script_object("join", KIND_JOIN), "main"),
		   threads(first, count));
}

void script_exit(int first, int count)
{
	script_do(first, count, PROFILE_NONE);
}

static void add_to_thread_totals(int64_t duration_ns)
{
	const json_t *activities = json_object_get(script.root, "activities");

	for (size_t thread = 0; thread < (size_t)script.threads; thread++) {
		json_t *entry = json_array_get(json_object_get(script.root, "threads"), thread);
		int32_t activity = script.samples[thread].activity;

		if (activity < 0)
			continue;
		json_int_t state = json_integer_value(
			json_array_get(json_array_get(activities, (size_t)activity), 0));
		json_t *total = json_array_get(json_object_get(entry, "state_ns"), (size_t)state);

		json_integer_set(total, json_integer_value(total) + duration_ns);
		json_object_set_new(entry, "end_ns", json_integer(script.now_ns));
	}
}

void script_snapshot(int64_t duration_ns)
{
	json_t *row = json_pack("[Ii]", (json_int_t)duration_ns, script.stage);

	json_array_extend(row, script.row);
	json_array_clear(script.row);
	json_array_append_new(json_object_get(script.root, "snapshots"), row);
	script.now_ns += duration_ns;
	json_object_set_new(json_object_get(script.root, "run"), "wall_ns",
			    json_integer(script.now_ns));
	if (script.stage != STAGE_PAUSED)
		add_to_thread_totals(duration_ns);
}

void script_run(int milliseconds)
{
	for (int i = 0; i < milliseconds; i++)
		script_snapshot(MS);
}

char *script_text(void)
{
	return json_dumps(script.root, JSON_COMPACT);
}

char *script_report(const struct options *options)
{
	int file = memfd_create("profile", 0);
	char *path = xasprintf("/proc/self/fd/%d", file);
	struct problem problem = {0};
	struct subject subject;
	char *report = NULL;
	size_t bytes;
	FILE *out = open_memstream(&report, &bytes);

	json_dump_file(script.root, path, JSON_COMPACT);
	if (subject_open(&subject, path, options, &problem)) {
		format_find(options->format ?: "text")
			->write(out, subject.analysis, options, &problem);
		subject_close(&subject);
	}
	if (problem.found)
		fprintf(out, "error: %s", problem.text);
	fclose(out);
	close(file);
	free(path);
	return report;
}

const json_t *script_summary(const struct options *options)
{
	static json_t *summary;
	struct options as_json = options ? *options : (struct options){0};

	as_json.format = "json";
	char *report = script_report(&as_json);

	json_decref(summary);
	summary = json_loads(report, 0, NULL);
	if (!summary)
		puts(report);
	free(report);
	return summary;
}
