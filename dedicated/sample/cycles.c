#include "dedicated/sample/cycles.h"

#include <stdlib.h>

/* Threads are read one after another, so shorter waits may only seem to close a cycle. */
#define STUCK_NS (100 * NS_PER_MS)

struct link {
	const struct task *task;
	int32_t visitor; /* 1 + the link from which it was first reached */
};

static void add_stuck(const struct recording *recording, const struct image *image,
		      struct intern *links)
{
	for (size_t i = 0; i < image->stray_tasks.count; i++) {
		const struct task *task = image->stray_tasks.items[i];

		if (task->inference.is_blocked && task->asleep_since_ns &&
		    task->asleep_since_ns + STUCK_NS < recording->sampled_until_ns)
			((struct link *)intern_entry(links, &task->thread, sizeof(task->thread)))
				->task = task;
	}
}

static struct link *next_link(const struct intern *links, const struct link *link)
{
	int32_t id = intern_find(links, &link->task->inference.blocker, sizeof(int32_t));

	return id < 0 ? NULL : intern_value(links, id);
}

void cycles_find(const struct recording *recording, tid_list *cycle)
{
	struct intern links = INTERN_WITH(struct link);

	for (size_t i = 0; i < recording->images.count; i++)
		add_stuck(recording, recording->images.items[i], &links);
	for (int32_t id = 0; id < (int32_t)links.count && !cycle->count; id++) {
		struct link *link = intern_value(&links, id);

		for (; link && !link->visitor; link = next_link(&links, link))
			link->visitor = id + 1;
		for (; link && link->visitor == id + 1; link = next_link(&links, link)) {
			link->visitor = -1;
			VECTOR_PUSH(cycle, link->task->tid);
		}
	}
	intern_clear(&links);
}
