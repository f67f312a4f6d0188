/* Usage: tree KEYS. Inserts random keys into an AVL tree made of small functions. */
#include "bench/support.h"

struct node {
	struct node *child[2];
	uint32_t key;
	int height;
};

static int height(const struct node *node)
{
	return node ? node->height : 0;
}

static int lean(const struct node *node)
{
	return height(node->child[1]) - height(node->child[0]);
}

static struct node *measure(struct node *node)
{
	node->height = 1 + height(node->child[lean(node) > 0]);
	return node;
}

static struct node *raise_child(struct node *node, int side)
{
	struct node *child = node->child[side];

	node->child[side] = child->child[!side];
	child->child[!side] = measure(node);
	return measure(child);
}

static struct node *rebalance(struct node *node)
{
	int tilt = lean(node);
	int side = tilt > 0;

	if (abs(tilt) < 2)
		return measure(node);
	if (lean(node->child[side]) * tilt < 0)
		node->child[side] = raise_child(node->child[side], !side);
	return raise_child(node, side);
}

static struct node *insert(struct node *node, struct node *leaf)
{
	if (!node)
		return leaf;

	int side = leaf->key > node->key;

	node->child[side] = insert(node->child[side], leaf);
	return rebalance(node);
}

int main(int argc, char **argv)
{
	long keys = number_argument(argc, argv, 1);
	struct node *nodes = calloc(keys, sizeof(*nodes));
	struct node *root = NULL;
	uint64_t random = 1;
	double start_s = now_s();

	if (!nodes)
		err(EXIT_FAILURE, "%ld keys", keys);
	for (long i = 0; i < keys; i++) {
		nodes[i] = (struct node){.key = next_random(&random), .height = 1};
		root = insert(root, &nodes[i]);
	}
	report("height", height(root));
	return report_elapsed(start_s);
}
