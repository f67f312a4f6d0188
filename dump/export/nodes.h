/*
 * Stacks as the exports show them. A node is a function, a held object, a thread or, at the end of
 * a stack, a kind of wait. The first nodes are numbered as frame_id() numbers frames.
 */
#ifndef QPROF_DUMP_NODES_H
#define QPROF_DUMP_NODES_H

#include "dump/profile/frames.h"
#include "lib/common/intern.h"

struct nodes {
	const struct profile *profile;
	VECTOR(char *) labels; /* for each node; NULL until it has been on a path */
	struct intern waits;   /* the labels of the nodes that are not frames */
	/* Of the last activity that was visited. */
	struct stack stack;
	index_list path; /* a node for each frame of the stack, then one for the wait, if any */
};

void nodes_open(struct nodes *nodes, const struct profile *profile);
void nodes_close(struct nodes *nodes);
void nodes_visit(struct nodes *nodes, int32_t activity);
void nodes_visit_activity(struct nodes *nodes, const struct activity *activity);

static inline bool node_is_wait(const struct nodes *nodes, int32_t node)
{
	return (size_t)node >= frame_id_count(nodes->profile);
}

#endif
