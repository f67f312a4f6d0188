#include "synch/openmp/team_wait.h"

#include "synch/lock.h"

static COLD uint32_t create_class(enum object_kind kind, uint64_t site, uint64_t body)
{
	uint32_t id =
		class_intern(&(struct class_entry){.kind = kind, .body = body, .stack = {site}});

	class_assign(kind, (void *)(body ? body : site), id);
	return id;
}

uint32_t team_wait_learn_class(struct construct *construct, enum object_kind kind, uint64_t site,
			       uint64_t body)
{
	uint64_t key = body ? body : site;
	uint32_t id = class_recall(kind, (void *)key);

	*construct = (struct construct){key, kind, id ? id : create_class(kind, site, body)};
	return construct->object_class;
}

void team_wait_end_from(struct openmp_thread *thread, struct team_wait *wait, uint64_t shortest_ns)
{
	if (!openmp_is_profiled(thread))
		return;

	uint64_t end_ns = now_ns();

	transition_to_work(thread->self, end_ns, wait->site, 0);
	team_wait_count_from(thread, wait, end_ns, shortest_ns);
}
