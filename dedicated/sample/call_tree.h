/*
 * The tree of all stacks: shadow stacks ("paths") and the native frames after them ("tails").
 * Samplers add to it side by side, under a spinlock for each bucket. A node never moves or changes.
 */
#ifndef QPROF_SAMPLE_CALL_TREE_H
#define QPROF_SAMPLE_CALL_TREE_H

#include "lib/common/spinlock.h"
#include "lib/contract/basics.h"

#define MAX_NODES (1U << 18)
#define NODES_PER_CHUNK (1U << 12)

struct node {
	int32_t parent;
	uint32_t kind; /* enum node_kind */
	uint64_t code; /* code_t */
};

struct tree_entry {
	struct node node;
	uint32_t depth;
	uint32_t next_from_1; /* in its bucket, or 0 */
};

struct call_tree {
	struct tree_entry *chunks[MAX_NODES / NODES_PER_CHUNK];
	struct tree_bucket *buckets; /* NULL in a copy */
	struct spinlock growth;
	uint32_t count;
};

struct call_tree *call_tree_new(void);

/* The copy can only be read. */
struct call_tree *call_tree_copy(const struct call_tree *tree);
void call_tree_free(struct call_tree *tree);

/* The node's id, from 0; or -1 if it is new and the tree is full. */
int32_t call_tree_add(struct call_tree *tree, struct node node);

static inline struct tree_entry *call_tree_entry(const struct call_tree *tree, uint32_t id)
{
	return &tree->chunks[id / NODES_PER_CHUNK][id % NODES_PER_CHUNK];
}

static inline uint32_t call_tree_count(const struct call_tree *tree)
{
	/* Acquire: append() counts an entry after it has filled it in. */
	return LOAD_ACQUIRE(tree->count);
}

#endif
