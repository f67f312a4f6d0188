/* The iterative algorithm of Cooper, Harvey and Kennedy. */
#include "dump/drill/dominators.h"

#include <stdlib.h>

struct search {
	index_list postorder;
	int32_t *ranks; /* each node's place in `postorder` */
	int32_t *dominators;
};

/* With a stack of its own, since a call chain may be 100,000 deep. */
static void search_depth_first(struct search *search, const index_list *successors, size_t count,
			       int32_t root)
{
	size_t *followed = xcalloc(count, sizeof(*followed));
	bool *seen = xcalloc(count, sizeof(*seen));
	index_list path = {0};

	seen[root] = true;
	VECTOR_PUSH(&path, root);
	while (path.count > 0) {
		int32_t node = path.items[path.count - 1];

		if (followed[node] == successors[node].count) {
			search->ranks[node] = (int32_t)search->postorder.count;
			VECTOR_PUSH(&search->postorder, node);
			path.count--;
			continue;
		}
		int32_t next = successors[node].items[followed[node]++];

		if (!seen[next])
			VECTOR_PUSH(&path, next);
		seen[next] = true;
	}
	free(path.items);
	free(seen);
	free(followed);
}

static int32_t common_dominator(const struct search *search, int32_t one, int32_t other)
{
	while (one != other) {
		if (search->ranks[one] < search->ranks[other])
			one = search->dominators[one];
		else
			other = search->dominators[other];
	}
	return one;
}

/* Moves each node's dominator up until it covers every arc to the node. */
static bool refine(struct search *search, const index_list *successors)
{
	bool changed = false;

	for (size_t rank = search->postorder.count; rank-- > 0;) {
		int32_t node = search->postorder.items[rank];

		FOR_EACH (next, &successors[node]) {
			int32_t old = search->dominators[*next];

			search->dominators[*next] =
				old < 0 ? node : common_dominator(search, old, node);
			changed |= search->dominators[*next] != old;
		}
	}
	return changed;
}

int32_t *dominators_find(const index_list *successors, size_t count, int32_t root)
{
	struct search search = {.ranks = xcalloc(count, sizeof(*search.ranks)),
				.dominators = xcalloc(count, sizeof(*search.dominators))};

	for (size_t node = 0; node < count; node++)
		search.dominators[node] = PROFILE_NONE;
	search_depth_first(&search, successors, count, root);
	search.dominators[root] = root;
	while (refine(&search, successors))
		continue;
	search.dominators[root] = PROFILE_NONE;
	free(search.postorder.items);
	free(search.ranks);
	return search.dominators;
}
