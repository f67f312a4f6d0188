#include "dump/export/nodes.h"

#include <stdlib.h>

void nodes_open(struct nodes *nodes, const struct profile *profile)
{
	size_t frames = frame_id_count(profile);

	*nodes = (struct nodes){
		.profile = profile,
		.labels = {xcalloc(frames, sizeof(char *)), frames, frames},
	};
}

void nodes_close(struct nodes *nodes)
{
	FOR_EACH (label, &nodes->labels)
		free(*label);
	free(nodes->labels.items);
	intern_clear(&nodes->waits);
	free(nodes->stack.frames.items);
	free(nodes->path.items);
}

/* Takes over the label. */
static int32_t wait_node(struct nodes *nodes, char *label)
{
	size_t node = frame_id_count(nodes->profile) + (size_t)intern_string(&nodes->waits, label);

	if (node == nodes->labels.count)
		VECTOR_PUSH(&nodes->labels, label);
	else
		free(label);
	return (int32_t)node;
}

void nodes_visit_activity(struct nodes *nodes, const struct activity *activity)
{
	const struct profile *profile = nodes->profile;
	char *wait = wait_label(profile, activity);

	stack_with_creators(&nodes->stack, profile, activity);
	nodes->path.count = 0;
	FOR_EACH (frame, &nodes->stack.frames) {
		int32_t node = frame_id(profile, *frame);

		if (!nodes->labels.items[node])
			nodes->labels.items[node] = frame_label(profile, *frame);
		VECTOR_PUSH(&nodes->path, node);
	}
	if (wait)
		VECTOR_PUSH(&nodes->path, wait_node(nodes, wait));
}

void nodes_visit(struct nodes *nodes, int32_t activity)
{
	nodes_visit_activity(nodes, &nodes->profile->activities.items[activity]);
}
