#include "dedicated/sample/call_tree.h"
#include "tests/unit/suite.h"

#include <pthread.h>
#include <string.h>

#define ADDERS 4
#define STACKS 20000
#define DEPTH 5

struct adder {
	struct call_tree *tree;
	int32_t leaves[STACKS];
};

static void *add_stacks(void *argument)
{
	struct adder *adder = argument;

	for (uint64_t stack = 0; stack < STACKS; stack++) {
		int32_t node = -1;

		for (int depth = 0; depth < DEPTH; depth++)
			node = call_tree_add(adder->tree, (struct node){node, 0, stack});
		adder->leaves[stack] = node;
	}
	return NULL;
}

static void threads_that_add_the_same_stacks_get_the_same_nodes(void)
{
	static struct adder adders[ADDERS];
	struct call_tree *tree = call_tree_new();
	pthread_t threads[ADDERS];
	int right = 0;

	for (int i = 0; i < ADDERS; i++) {
		adders[i].tree = tree;
		CU_ASSERT_FATAL(pthread_create(&threads[i], NULL, add_stacks, &adders[i]) == 0);
	}
	for (int i = 0; i < ADDERS; i++)
		pthread_join(threads[i], NULL);
	CU_ASSERT_EQUAL(call_tree_count(tree), STACKS * DEPTH);
	for (int i = 1; i < ADDERS; i++)
		CU_ASSERT(memcmp(adders[i].leaves, adders[0].leaves, sizeof(adders[0].leaves)) ==
			  0);
	for (uint64_t stack = 0; stack < STACKS; stack++) {
		const struct tree_entry *leaf = call_tree_entry(tree, adders[0].leaves[stack]);

		right += leaf->node.code == stack && leaf->depth == DEPTH;
	}
	CU_ASSERT_EQUAL(right, STACKS);
	call_tree_free(tree);
}

static void a_full_tree_keeps_what_it_has(void)
{
	struct call_tree *tree = call_tree_new();

	for (uint64_t code = 0; code < MAX_NODES; code++)
		call_tree_add(tree, (struct node){-1, 0, code});
	CU_ASSERT_EQUAL(call_tree_add(tree, (struct node){-1, 0, MAX_NODES}), -1);
	CU_ASSERT_EQUAL(call_tree_add(tree, (struct node){-1, 0, 7}), 7);
	CU_ASSERT_EQUAL(call_tree_count(tree), MAX_NODES);
	call_tree_free(tree);
}

RUN_SUITE("call_tree", TEST(threads_that_add_the_same_stacks_get_the_same_nodes),
	  TEST(a_full_tree_keeps_what_it_has))
