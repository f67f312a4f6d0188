#include "dedicated/sample/call_tree.h"

#include "lib/common/memory.h"

#include <stdlib.h>
#include <sys/param.h>

#define BUCKET_BITS 15

struct tree_bucket {
	uint32_t first_from_1; /* or 0 */
	struct spinlock lock;  /* for adding; a search needs none */
};

struct call_tree *call_tree_new(void)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));

	tree->buckets = xcalloc(1U << BUCKET_BITS, sizeof(*tree->buckets));
	return tree;
}

struct call_tree *call_tree_copy(const struct call_tree *tree)
{
	struct call_tree *copy = xcalloc(1, sizeof(*copy));

	copy->count = call_tree_count(tree);
	for (uint32_t first = 0; first < copy->count; first += NODES_PER_CHUNK)
		copy->chunks[first / NODES_PER_CHUNK] = xmemdup(
			call_tree_entry(tree, first), MIN(NODES_PER_CHUNK, copy->count - first),
			sizeof(struct tree_entry));
	return copy;
}

void call_tree_free(struct call_tree *tree)
{
	if (!tree)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(tree->chunks); i++)
		free(tree->chunks[i]);
	free(tree->buckets);
	free(tree);
}

static struct tree_bucket *bucket_of(const struct call_tree *tree, struct node node)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	uint64_t place = (uint64_t)(uint32_t)node.parent << 32 | node.kind;

	return &tree->buckets[((node.code * golden) ^ place) * golden >> (64 - BUCKET_BITS)];
}

static int32_t search(const struct call_tree *tree, const struct tree_bucket *bucket,
		      struct node node)
{
	/* Acquire: append() links an entry after it has filled it in. */
	for (uint32_t from_1 = LOAD_ACQUIRE(bucket->first_from_1); from_1;) {
		const struct tree_entry *entry = call_tree_entry(tree, from_1 - 1);

		if (entry->node.code == node.code && entry->node.parent == node.parent &&
		    entry->node.kind == node.kind)
			return (int32_t)from_1 - 1;
		from_1 = entry->next_from_1;
	}
	return -1;
}

static int32_t append(struct call_tree *tree, struct tree_bucket *bucket, struct node node)
{
	uint32_t depth = 1 + (node.parent < 0 ? 0 : call_tree_entry(tree, node.parent)->depth);

	spinlock_take(&tree->growth);

	uint32_t id = tree->count;

	if (id < MAX_NODES && id % NODES_PER_CHUNK == 0)
		tree->chunks[id / NODES_PER_CHUNK] =
			xreallocarray(NULL, NODES_PER_CHUNK, sizeof(struct tree_entry));
	/* Release, twice: call_tree_count() and search(). */
	if (id < MAX_NODES) {
		*call_tree_entry(tree, id) = (struct tree_entry){node, depth, bucket->first_from_1};
		STORE_RELEASE(tree->count, id + 1);
		STORE_RELEASE(bucket->first_from_1, id + 1);
	}
	spinlock_release(&tree->growth);
	return id < MAX_NODES ? (int32_t)id : -1;
}

int32_t call_tree_add(struct call_tree *tree, struct node node)
{
	struct tree_bucket *bucket = bucket_of(tree, node);
	int32_t id = search(tree, bucket, node);

	if (id >= 0)
		return id;
	spinlock_take(&bucket->lock);
	id = search(tree, bucket, node);
	if (id < 0)
		id = append(tree, bucket, node);
	spinlock_release(&bucket->lock);
	return id;
}
