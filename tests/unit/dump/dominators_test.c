/* Dominators against their definition, on random graphs with fixed seeds. */
#include "dump/drill/dominators.h"
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <string.h>

#define MOST_NODES 40

static unsigned seed;
static int node_count;
static bool arcs[MOST_NODES][MOST_NODES];

static int draw(int count)
{
	return rand_r(&seed) % count;
}

static void reach_without(int removed, bool *reached)
{
	memset(reached, 0, MOST_NODES);
	reached[0] = removed != 0;
	for (bool grew = true; grew;) {
		grew = false;
		for (int from = 0; from < node_count; from++)
			for (int to = 0; to < node_count; to++)
				if (reached[from] && arcs[from][to] && to != removed &&
				    !reached[to])
					grew = reached[to] = true;
	}
}

/* Of the nodes whose removal cuts a node off, the nearest is the one that cuts off the fewest. */
static void dominate_by_force(int *nearest)
{
	bool reachable[MOST_NODES];
	int fewest[MOST_NODES];

	reach_without(-1, reachable);
	for (int node = 0; node < node_count; node++) {
		nearest[node] = -1;
		fewest[node] = MOST_NODES + 1;
	}
	for (int removed = 0; removed < node_count; removed++) {
		bool reached[MOST_NODES];
		int cut_off = 0;

		reach_without(removed, reached);
		for (int node = 0; node < node_count; node++)
			cut_off += reachable[node] && !reached[node];
		for (int node = 0; node < node_count; node++) {
			if (node != removed && reachable[node] && !reached[node] &&
			    cut_off < fewest[node]) {
				nearest[node] = removed;
				fewest[node] = cut_off;
			}
		}
	}
}

static void begin_graph(unsigned from_seed)
{
	seed = from_seed;
	node_count = 2 + draw(MOST_NODES - 1);
	memset(arcs, 0, sizeof(arcs));
}

static void random_graphs_agree_with_brute_force(void)
{
	for (unsigned i = 0; i < 1000; i++) {
		index_list successors[MOST_NODES] = {0};
		int expected[MOST_NODES];

		begin_graph(i);
		for (int left = node_count + draw(2 * node_count); left > 0; left--) {
			int from = draw(node_count);
			int to = draw(2) ? draw(node_count) : (from + 1) % node_count;

			arcs[from][to] = true;
			VECTOR_PUSH(&successors[from], to);
		}
		int32_t *found = dominators_find(successors, (size_t)node_count, 0);

		dominate_by_force(expected);
		for (int node = 0; node < node_count; node++) {
			CU_ASSERT_EQUAL(found[node], expected[node]);
			free(successors[node].items);
		}
		free(found);
	}
}

static void run_random_stack(void)
{
	char stack[256] = "f0";
	int caller = 0;

	for (int depth = draw(8); depth > 0; depth--) {
		int callee = draw(3) ? (caller + 1 + draw(3)) % node_count : draw(node_count);
		size_t used = strlen(stack);

		snprintf(stack + used, sizeof(stack) - used, "%s;f%d", draw(5) ? "" : ";+lock",
			 callee);
		arcs[caller][callee] = true;
		caller = callee;
	}
	script_do(0, 1, busy(stack));
	script_run(1);
}

static int node_of_row(const json_t *row)
{
	return row ? (int)strtol(text_in(row, "name") + 1, NULL, 10) : -1;
}

static void containment_of_random_stacks_agrees_with_brute_force(void)
{
	for (unsigned i = 0; i < 100; i++) {
		int expected[MOST_NODES];
		int listed[MOST_NODES] = {0};
		size_t place;
		json_t *row;

		begin_graph(i);
		script_begin(1, 1);
		for (int stacks = 1 + draw(12); stacks > 0; stacks--)
			run_random_stack();
		dominate_by_force(expected);
		json_t *rows = json_at(script_summary(&(struct options){.containment = true}),
				       "containment");

		json_array_foreach (rows, place, row) {
			json_t *parent = json_object_get(row, "parent");

			listed[node_of_row(row)]++;
			parent = json_is_null(parent)
					 ? NULL
					 : json_array_get(rows, json_integer_value(parent));
			CU_ASSERT_EQUAL(node_of_row(parent), expected[node_of_row(row)]);
		}
		for (int node = 0; node < node_count; node++)
			CU_ASSERT_EQUAL(listed[node], node == 0 || expected[node] >= 0);
	}
}

static void a_long_chain_needs_no_deep_stack(void)
{
	const int32_t count = 200000;
	index_list *successors = xcalloc((size_t)count, sizeof(*successors));
	int32_t *next = xcalloc((size_t)count, sizeof(*next));

	for (int32_t node = 0; node < count; node++) {
		next[node] = node + 1;
		successors[node] = (index_list){&next[node], node + 1 < count, 1};
	}
	int32_t *found = dominators_find(successors, (size_t)count, 0);

	CU_ASSERT_EQUAL(found[count - 1], count - 2);
	free(found);
	free(next);
	free(successors);
}

RUN_SUITE("dominators", TEST(random_graphs_agree_with_brute_force),
	  TEST(containment_of_random_stacks_agrees_with_brute_force),
	  TEST(a_long_chain_needs_no_deep_stack))
