/* pprof's gzipped profile.proto, with a sample type for each metric, or else for one event. */
#include "dump/drill/events.h"
#include "dump/drill/weighing.h"
#include "dump/export/export.h"
#include "dump/export/nodes.h"
#include "dump/export/protobuf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* The field numbers of profile.proto, a line for each message. */
/* clang-format off */
enum field {
	PPROF_SAMPLE_TYPE = 1, PPROF_SAMPLE, PPROF_MAPPING, PPROF_LOCATION, PPROF_FUNCTION,
	PPROF_STRING, PPROF_TIME_NS = 9, PPROF_DURATION_NS, PPROF_COMMENT = 13, PPROF_DEFAULT_TYPE,
	PAIR_NAME = 1, PAIR_TEXT, /* ValueType and Label */
	SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
	MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINE_FRAMES,
	LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
	LINE_FUNCTION = 1, LINE_NUMBER,
	FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_START_LINE,
};
/* clang-format on */

/* pprof's ids start at 1, so each is one more than a module's index or an intern table's id. */
struct pprof {
	const struct profile *profile;
	struct message message;
	struct nodes nodes;
	struct intern strings, functions, locations;
};

static uint64_t string_index(struct pprof *pprof, const char *text)
{
	size_t length = strlen(text);
	bool added;
	int32_t index = intern_add(&pprof->strings, text, length, &added);

	if (added)
		message_add_bytes(&pprof->message, PPROF_STRING, text, length);
	return (uint64_t)index;
}

static void add_pair(struct pprof *pprof, struct message *message, int field, const char *name,
		     const char *text)
{
	struct message pair = {0};

	message_add_number(&pair, PAIR_NAME, string_index(pprof, name));
	message_add_number(&pair, PAIR_TEXT, string_index(pprof, text));
	message_add_part(message, field, &pair);
}

static void add_mapping(struct pprof *pprof, int32_t index)
{
	const struct module *module = &pprof->profile->modules.items[index];
	struct message mapping = {0};

	message_add_number(&mapping, MAPPING_ID, (uint64_t)index + 1);
	message_add_number(&mapping, MAPPING_LIMIT, INT64_MAX);
	message_add_number(&mapping, MAPPING_FILE, string_index(pprof, module->path));
	message_add_number(&mapping, MAPPING_BUILD_ID, string_index(pprof, module->build_id));
	/* Without these, pprof would look the names up again. */
	for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		message_add_number(&mapping, field, true);
	message_add_part(&pprof->message, PPROF_MAPPING, &mapping);
}

static uint64_t function_id(struct pprof *pprof, int32_t node, int32_t file, int32_t first_line)
{
	int32_t key[] = {node, file};
	struct message function = {0};
	bool added;
	uint64_t id = (uint64_t)intern_add(&pprof->functions, key, sizeof(key), &added) + 1;

	if (!added)
		return id;
	message_add_number(&function, FUNCTION_ID, id);
	message_add_number(&function, FUNCTION_NAME,
			   string_index(pprof, pprof->nodes.labels.items[node]));
	message_add_number(&function, FUNCTION_FILE,
			   string_index(pprof, file_path(pprof->profile, file) ?: ""));
	message_add_number(&function, FUNCTION_START_LINE, (uint64_t)first_line);
	message_add_part(&pprof->message, PPROF_FUNCTION, &function);
	return id;
}

static void describe_code(struct pprof *pprof, struct message *location, struct message *line,
			  int32_t node, const struct location *place)
{
	const struct function *function = &pprof->profile->functions.items[place->function];
	int32_t file = place->file >= 0 ? place->file : function->file;

	message_add_number(location, LOCATION_MAPPING, (uint64_t)function->module + 1);
	message_add_number(location, LOCATION_ADDRESS, place->address);
	message_add_number(line, LINE_FUNCTION, function_id(pprof, node, file, function->line));
	message_add_number(line, LINE_NUMBER, (uint64_t)place->line);
}

/* Of the visited path's node at this depth. */
static uint64_t location_id(struct pprof *pprof, size_t depth)
{
	const struct stack *stack = &pprof->nodes.stack;
	bool is_code = depth < stack->frames.count && stack->frames.items[depth].kind == FRAME_CODE;
	int32_t node = pprof->nodes.path.items[depth];
	int32_t place = is_code ? stack->frames.items[depth].location : PROFILE_NONE;
	int32_t key[] = {node, place};
	struct message location = {0};
	struct message line = {0};
	bool added;
	uint64_t id = (uint64_t)intern_add(&pprof->locations, key, sizeof(key), &added) + 1;

	if (!added)
		return id;
	message_add_number(&location, LOCATION_ID, id);
	if (place >= 0)
		describe_code(pprof, &location, &line, node,
			      &pprof->profile->locations.items[place]);
	else
		message_add_number(&line, LINE_FUNCTION, function_id(pprof, node, PROFILE_NONE, 0));
	message_add_part(&location, LOCATION_LINE, &line);
	message_add_part(&pprof->message, PPROF_LOCATION, &location);
	return id;
}

static void add_sample(struct pprof *pprof, const struct activity *activity, const double *values,
		       size_t count)
{
	struct message sample = {0};
	struct message list = {0};

	nodes_visit_activity(&pprof->nodes, activity);
	for (size_t depth = pprof->nodes.path.count; depth-- > 0;)
		message_add_varint(&list, location_id(pprof, depth));
	message_add_part(&sample, SAMPLE_LOCATIONS, &list);
	for (size_t i = 0; i < count; i++)
		message_add_varint(&list, (uint64_t)llround(values[i]));
	message_add_part(&sample, SAMPLE_VALUES, &list);
	add_pair(pprof, &sample, SAMPLE_LABEL, "state", state_name(activity->state));
	if (activity->object >= 0)
		add_pair(pprof, &sample, SAMPLE_LABEL, "object",
			 pprof->profile->objects.items[activity->object].name);
	message_add_part(&pprof->message, PPROF_SAMPLE, &sample);
}

static void add_times(struct pprof *pprof, const struct weights *weights, enum metric shown)
{
	struct message *message = &pprof->message;

	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		add_pair(pprof, message, PPROF_SAMPLE_TYPE, metric_name(metric), "nanoseconds");
	message_add_number(message, PPROF_DEFAULT_TYPE, string_index(pprof, metric_name(shown)));
	for (int32_t i = 0; i < (int32_t)pprof->profile->activities.count; i++) {
		double values[METRIC_COUNT];
		bool weighs = false;

		for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
			values[metric] = activity_metric(weights, i, metric);
			weighs |= values[metric] > 0;
		}
		if (weighs)
			add_sample(pprof, &pprof->profile->activities.items[i], values,
				   METRIC_COUNT);
	}
}

static void add_events(struct pprof *pprof, const struct analysis *analysis,
		       const struct weighing *weighing)
{
	weighed_list stacks = weigh_stacks(weighing, analysis->view, &analysis->weights);
	bool bytes = weighing->by_amount && event_is_allocation(pprof->profile, weighing->event);
	char *name = weighing_name(weighing, pprof->profile);

	add_pair(pprof, &pprof->message, PPROF_SAMPLE_TYPE, name, bytes ? "bytes" : "count");
	if (pprof->profile->events.items[weighing->event].estimated)
		message_add_number(&pprof->message, PPROF_COMMENT,
				   string_index(pprof, "The figures are estimates."));
	FOR_EACH (stack, &stacks)
		add_sample(pprof, &stack->activity, &stack->cost.weight, 1);
	free(name);
	free(stacks.items);
}

static void add_header(struct pprof *pprof, const struct analysis *analysis)
{
	const struct profile *profile = pprof->profile;
	struct message *message = &pprof->message;
	int32_t executable = executable_module(analysis);
	char *command = command_line(profile);

	/* The empty string and the executable's mapping must each come first. */
	string_index(pprof, "");
	if (executable >= 0)
		add_mapping(pprof, executable);
	for (int32_t module = 0; module < (int32_t)profile->modules.count; module++)
		if (module != executable)
			add_mapping(pprof, module);
	message_add_number(message, PPROF_TIME_NS,
			   (uint64_t)profile->run.started_unix_s * (uint64_t)NS_PER_S);
	message_add_number(message, PPROF_DURATION_NS, (uint64_t)analysis->weights.wall_ns);
	message_add_number(message, PPROF_COMMENT, string_index(pprof, command));
	free(command);
}

static bool write_gzipped(FILE *out, const struct message *message)
{
	gzFile file = gzdopen(dup(fileno(out)), "wb");

	if (!file)
		return false;
	size_t written = gzfwrite(message->bytes.items, 1, message->bytes.count, file);

	return gzclose(file) == Z_OK && written == message->bytes.count;
}

bool pprof_write(FILE *out, const struct analysis *analysis, const struct options *options,
		 struct problem *problem)
{
	struct pprof pprof = {.profile = analysis->profile};
	struct weighing weighing;

	if (!weighing_choose(&weighing, analysis->view, options->weight, options->event, problem))
		return false;
	nodes_open(&pprof.nodes, analysis->profile);
	add_header(&pprof, analysis);
	if (weighing.event >= 0)
		add_events(&pprof, analysis, &weighing);
	else
		add_times(&pprof, &analysis->weights, weighing.metric);
	if (!write_gzipped(out, &pprof.message))
		problem_set(problem, "%s: %m", options->output ?: "standard output");
	free(pprof.message.bytes.items);
	nodes_close(&pprof.nodes);
	intern_clear(&pprof.strings);
	intern_clear(&pprof.functions);
	intern_clear(&pprof.locations);
	return !problem->found;
}
