#include "dump/html/catalog.h"

#include <stdlib.h>
#include <string.h>

/* The colours of the lanes: the states, with blocked split in three. */
enum look {
	LOOK_WAITING = STATE_BLOCKED,
	LOOK_IO,
	LOOK_IDLE,
};

struct page_activity {
	int32_t branch, look, idle;
	int32_t object, region, culprit; /* used nodes; the first two may be none */
	int32_t file, line;              /* where in the culprit */
};

struct branch {
	int32_t parent, node;
};

void catalog_open(struct catalog *catalog, const struct profile *profile)
{
	*catalog = (struct catalog){
		.profile = profile,
		.numbers = xcalloc(profile->activities.count, sizeof(*catalog->numbers)),
	};
	nodes_open(&catalog->nodes, profile);
}

void catalog_close(struct catalog *catalog)
{
	nodes_close(&catalog->nodes);
	intern_clear(&catalog->used_nodes);
	intern_clear(&catalog->tree);
	intern_clear(&catalog->activities);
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

static int32_t look_of(const struct profile *profile, const struct activity *activity)
{
	if (activity->state == STATE_WASTING)
		return STATE_SPINNING;
	if (activity->state != STATE_BLOCKED)
		return activity->state;
	if (activity_is_idle(profile, activity))
		return LOOK_IDLE;
	return activity->object >= 0 || activity->reason == REASON_HIDDEN_LOCK ? LOOK_WAITING
									       : LOOK_IO;
}

int32_t catalog_activity(struct catalog *catalog, int32_t index)
{
	if (catalog->numbers[index])
		return catalog->numbers[index] - 1;
	const struct profile *profile = catalog->profile;
	const struct activity *activity = &profile->activities.items[index];
	int32_t culprit = activity_culprit(profile, activity);
	struct page_activity key = {
		.branch = add_branch(catalog, index),
		.look = look_of(profile, activity),
		.idle = activity_is_idle(profile, activity),
		.object = PROFILE_NONE,
		.file = culprit < 0 ? PROFILE_NONE : profile->locations.items[culprit].file,
		.line = culprit < 0 ? 0 : profile->locations.items[culprit].line,
	};

	key.region = innermost_region(catalog);
	key.culprit = use_frame(catalog, FRAME_CODE, location_function(profile, culprit));
	if (activity->object >= 0)
		key.object = use_frame(catalog, FRAME_HELD, activity->object);
	catalog->numbers[index] = 1 + intern_add(&catalog->activities, &key, sizeof(key), NULL);
	return catalog->numbers[index] - 1;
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

json_t *frame_describe(const struct profile *profile, struct frame frame)
{
	static const char *const types[] = {
		[FRAME_CODE] = "function", [FRAME_HELD] = "object", [FRAME_THREAD] = "thread"};
	const char *kind = "";
	int32_t file = PROFILE_NONE;
	int32_t line = 0;
	int32_t module = PROFILE_NONE;

	if (frame.kind == FRAME_HELD) {
		const struct object *object = &profile->objects.items[frame.index];

		kind = object_kind_name(object->kind);
		file = object->file;
		line = object->line;
	} else if (frame.kind == FRAME_CODE && frame.index >= 0) {
		const struct function *function = &profile->functions.items[frame.index];

		kind = role_name(function->role);
		file = function->file;
		line = function->line;
		module = function->module;
	}
	return json_pack("{ss ss ss so}", "type", types[frame.kind], "name",
			 frame_name(profile, frame), "kind", kind, "place",
			 file < 0 && module >= 0
				 ? json_string(basename(profile->modules.items[module].path))
				 : describe_place(profile, file, line));
}

static json_t *describe_node(const struct catalog *catalog, int32_t node)
{
	if (!node_is_wait(&catalog->nodes, node))
		return frame_describe(catalog->profile, frame_from_id(catalog->profile, node));
	return json_pack("{ss ss ss ss}", "type", "wait", "name", catalog->nodes.labels.items[node],
			 "kind", "", "place", "");
}

static json_t *describe_activity(const struct profile *profile, const struct page_activity *key)
{
	return json_pack("[i i b i i i o]", key->branch, key->look, key->idle, key->object,
			 key->region, key->culprit, describe_place(profile, key->file, key->line));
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
