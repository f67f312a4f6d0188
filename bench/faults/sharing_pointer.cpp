// A shared_ptr is passed by value for each item. Fixed: it is passed by reference.
#include "bench/faults/fault.h"

#include <memory>

struct Model {
	uint64_t weight = 3;
};

static std::shared_ptr<const Model> model;

template <typename Pointer> static NOT_INLINED uint64_t score(Pointer used, uint64_t state)
{
	HASH(state, 20);
	return state + used->weight;
}

static void *score_items(void *unused)
{
	uint64_t state = 1;

	for (long i = 0; i < 8000000; i++)
		state = fixed ? score<const decltype(model) &>(model, state)
			      : score<decltype(model)>(model, state);
	return unused;
}

static void run()
{
	model = std::make_shared<const Model>();
	team_run(cpus, score_items);
}
