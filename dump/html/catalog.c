#include "dump/html/catalog.h"

#include "dump/drill/totals.h"

#include <stdlib.h>
#include <string.h>

/* The colours of the lanes, in the order of LOOKS in page/model.js. */
enum look {
	LOOK_BUSY,
	LOOK_OVERHEAD,
	LOOK_WASTING,
	LOOK_SPINNING,
	LOOK_READY,
	LOOK_WAITING,
	LOOK_IO,
	LOOK_IDLE,
};

struct page_activity {
	int32_t branch, look, idle;
	int32_t object, region, culprit; /* used nodes; the first two may be none */
	int32_t file, line;              /* where in the culprit */
	int32_t io_row;                  /* or none */
};

struct branch {
	int32_t parent, node;
};

struct io_key {
	int32_t reason, target, function;
};

void catalog_open(struct catalog *catalog, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;

	*catalog = (struct catalog){
		.profile = profile,
		.entries = xcalloc(profile->activities.count, sizeof(struct entry *)),
		.numbers = xcalloc(profile->activities.count, sizeof(*catalog->numbers)),
	};
	nodes_open(&catalog->nodes, profile);
	FOR_EACH (wait, &analysis->kernel_waits) {
		struct io_key key = {wait->reason, wait->target,
				     location_function(profile, wait->location)};

		intern_add(&catalog->io_rows, &key, sizeof(key), NULL);
	}
	FOR_EACH (entry, &analysis->run.entries) {
		const struct entry **longest = &catalog->entries[entry->key.activity];

		if (!*longest || entry->seen_ns > (*longest)->seen_ns)
			*longest = entry;
	}
}

void catalog_close(struct catalog *catalog)
{
	nodes_close(&catalog->nodes);
	intern_clear(&catalog->used_nodes);
	intern_clear(&catalog->tree);
	intern_clear(&catalog->activities);
	intern_clear(&catalog->io_rows);
	free(catalog->entries);
	free(catalog->numbers);
}

static int32_t use_node(struct catalog *catalog, int32_t node)
{
	return intern_add(&catalog->used_nodes, &node, sizeof(node), NULL);
}

static int32_t use_frame(struct catalog *catalog, enum frame_kind kind, int32_t index)
{
	return use_node(catalog,
			frame_id(catalog->profile, (struct frame){kind, index, PROFILE_NONE}));
}

/* A function that calls itself is one frame, or a sort would bury the rest of the graph. */
static int32_t add_branch(struct catalog *catalog, int32_t activity)
{
	int32_t parent = PROFILE_NONE;

	nodes_visit(&catalog->nodes, activity);
	FOR_EACH (node, &catalog->nodes.path) {
		if (node > catalog->nodes.path.items && *node == node[-1] &&
		    *node < frame_id(catalog->profile, (struct frame){FRAME_HELD, 0, PROFILE_NONE}))
			continue;
		struct branch branch = {parent, use_node(catalog, *node)};

		parent = intern_add(&catalog->tree, &branch, sizeof(branch), NULL);
	}
	return parent;
}

/* Of the activity that was visited last. */
static int32_t innermost_region(struct catalog *catalog)
{
	const struct stack *stack = &catalog->nodes.stack;

	for (size_t depth = stack->frames.count; depth-- > 0;) {
		struct frame frame = stack->frames.items[depth];

		if (frame.kind == FRAME_CODE && frame.index >= 0 &&
		    catalog->profile->functions.items[frame.index].role == ROLE_OMP_REGION)
			return use_frame(catalog, FRAME_CODE, frame.index);
	}
	return PROFILE_NONE;
}

/* Whether a wait is idling, or is for a lock, depends on its caller, which the model has judged. */
static enum look look_of(const struct profile *profile, const struct activity *activity,
			 const struct entry *entry)
{
	static const enum look looks[] = {[STATE_BUSY] = LOOK_BUSY,
					  [STATE_WASTING] = LOOK_WASTING,
					  [STATE_SPINNING] = LOOK_SPINNING,
					  [STATE_READY] = LOOK_READY};
	enum cause cause = entry ? entry->key.cause : NO_CAUSE;

	if (activity_is_overhead(profile, activity))
		return LOOK_OVERHEAD;
	if (activity->state != STATE_BLOCKED)
		return looks[activity->state];
	if (activity_is_idle(profile, activity) || (entry && entry->key.stance >= STANCE_IDLE))
		return LOOK_IDLE;
	if (activity->object >= 0 || activity->reason == REASON_HIDDEN_LOCK ||
	    cause == CAUSE_CONTENTION)
		return LOOK_WAITING;
	return LOOK_IO;
}

int32_t catalog_activity(struct catalog *catalog, int32_t index)
{
	if (catalog->numbers[index])
		return catalog->numbers[index] - 1;
	const struct profile *profile = catalog->profile;
	const struct activity *activity = &profile->activities.items[index];
	int32_t culprit = activity_culprit(profile, activity);
	struct io_key io = {activity->reason, activity->target,
			    location_function(profile, culprit)};
	struct page_activity key = {
		.branch = add_branch(catalog, index),
		.look = look_of(profile, activity, catalog->entries[index]),
		.idle = activity_is_idle(profile, activity),
		.object = PROFILE_NONE,
		.file = culprit < 0 ? PROFILE_NONE : profile->locations.items[culprit].file,
		.line = culprit < 0 ? 0 : profile->locations.items[culprit].line,
		.io_row = intern_find(&catalog->io_rows, &io, sizeof(io)),
	};

	key.region = innermost_region(catalog);
	key.culprit = use_frame(catalog, FRAME_CODE, location_function(profile, culprit));
	if (activity->object >= 0)
		key.object = use_frame(catalog, FRAME_HELD, activity->object);
	catalog->numbers[index] = 1 + intern_add(&catalog->activities, &key, sizeof(key), NULL);
	return catalog->numbers[index] - 1;
}

json_t *catalog_describe_clues(const struct catalog *catalog, const struct model_run *run,
			       const struct suspect *suspect)
{
	json_t *activities = json_array();
	struct intern seen = {0};

	FOR_EACH (clue, &suspect->clues) {
		int32_t number =
			clue->root < 0
				? 0
				: catalog->numbers[run->entries.items[clue->root].key.activity];
		bool added;

		intern_add(&seen, &number, sizeof(number), &added);
		if (added && number > 0)
			APPEND_ROW(activities, number - 1);
	}
	intern_clear(&seen);
	return activities;
}

void append_integers(json_t *array, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_integer(numbers[i]));
}

static json_t *describe_place(const struct profile *profile, int32_t file, int32_t line)
{
	if (file < 0)
		return json_string("");
	const char *name = basename(file_path(profile, file));

	return line > 0 ? json_sprintf("%s:%d", name, line) : json_string(name);
}

static json_t *describe_frame(const struct profile *profile, struct frame frame, const char *label)
{
	static const char *const families[] = {[FAMILY_LOCK] = "lock",
					       [FAMILY_BARRIER] = "barrier",
					       [FAMILY_SIGNAL] = "signal",
					       [FAMILY_JOIN] = "join",
					       [FAMILY_IDLE] = "signal"};
	static const struct function unknown = {.module = PROFILE_NONE, .file = PROFILE_NONE};

	if (frame.kind == FRAME_THREAD)
		return json_pack("{ss ss}", "type", "thread", "label", label);
	if (frame.kind == FRAME_HELD) {
		const struct object *object = &profile->objects.items[frame.index];

		return json_pack("{ss ss si ss ss so}", "type", "object", "label", label, "id",
				 frame.index, "kind", object_kind_name(object->kind), "family",
				 families[object_family(profile, frame.index)], "place",
				 describe_place(profile, object->file, object->line));
	}
	const struct function *function =
		frame.index < 0 ? &unknown : &profile->functions.items[frame.index];

	return json_pack("{ss ss si ss ss so}", "type", "function", "label", label, "id",
			 frame.index, "kind", role_name(function->role), "module",
			 module_name(profile, function->module), "place",
			 describe_place(profile, function->file, function->line));
}

static json_t *describe_node(const struct catalog *catalog, int32_t node)
{
	if (node_is_wait(&catalog->nodes, node))
		return json_pack("{ss ss}", "type", "wait", "label",
				 catalog->nodes.labels.items[node]);
	struct frame frame = frame_from_id(catalog->profile, node);
	char *label = frame_label(catalog->profile, frame);
	json_t *description = describe_frame(catalog->profile, frame, label);

	free(label);
	return description;
}

static json_t *describe_activity(const struct profile *profile, const struct page_activity *key)
{
	return json_pack("[i i b i i i o i]", key->branch, key->look, key->idle, key->object,
			 key->region, key->culprit, describe_place(profile, key->file, key->line),
			 key->io_row);
}

void catalog_describe(const struct catalog *catalog, json_t *data)
{
	json_t *nodes = json_array();
	json_t *tree = json_array();
	json_t *activities = json_array();

	for (int32_t id = 0; id < (int32_t)catalog->used_nodes.count; id++) {
		const int32_t *node = intern_key(&catalog->used_nodes, id);

		json_array_append_new(nodes, describe_node(catalog, *node));
	}
	for (int32_t id = 0; id < (int32_t)catalog->tree.count; id++) {
		const struct branch *branch = intern_key(&catalog->tree, id);

		APPEND_ROW(tree, branch->parent, branch->node);
	}
	for (int32_t id = 0; id < (int32_t)catalog->activities.count; id++) {
		const struct page_activity *key = intern_key(&catalog->activities, id);

		json_array_append_new(activities, describe_activity(catalog->profile, key));
	}
	json_object_set_new(data, "nodes", nodes);
	json_object_set_new(data, "tree", tree);
	json_object_set_new(data, "activities", activities);
}
