#include "dump/analysis/chains.h"

#include <stdlib.h>

/* These bound the work on a snapshot. More roots than this are represented by an even choice. */
#define MAX_ROOTS 256
#define MAX_DEPTH 4096

/* Many threads wait for one set, so each is resolved once in a snapshot. */
struct resolved_set {
	size_t snapshot;
	size_t first, count; /* in chains.roots; count is 0 while it is being resolved */
};

void chains_open(struct chains *chains, const struct cursor *cursor)
{
	size_t sets = cursor->view->profile->thread_sets.count;

	*chains = (struct chains){.cursor = cursor, .sets = xcalloc(sets, sizeof(*chains->sets))};
}

void chains_close(struct chains *chains)
{
	free(chains->sets);
	free(chains->roots.items);
}

static bool sleeps_until_woken(enum object_kind kind)
{
	return kind == KIND_CONDITION || kind == KIND_SEMAPHORE || kind == KIND_FUTEX ||
	       kind == KIND_JOIN || kind == KIND_BARRIER;
}

bool sample_awaits_thread(const struct cursor *cursor, const struct sample *sample)
{
	const struct activity *activity = cursor_activity(cursor, sample);

	if (activity->object < 0)
		return activity->reason == REASON_CHILD && sample->awaited >= 0;
	if (activity->state != STATE_READY)
		return true;
	return sample->awaited != AWAITED_HANDOFF &&
	       !sleeps_until_woken(cursor->view->profile->objects.items[activity->object].kind);
}

static struct roots without_thread(enum no_thread end)
{
#define ALONE(end) [-(end)] = { end, PROFILE_NONE, PROFILE_NONE, 1 }
	static const struct root roots[] = {ALONE(ROOT_UNKNOWN), ALONE(ROOT_HANDOFF),
					    ALONE(ROOT_TIMEOUT), ALONE(ROOT_NOBODY),
					    ALONE(ROOT_EXITED),  ALONE(ROOT_DEADLOCK)};
#undef ALONE
	return (struct roots){&roots[-end], 1};
}

static bool is_stuck(const struct cursor *cursor, int32_t thread)
{
	int64_t stuck_ns = cursor->view->profile->threads.items[thread].stuck_ns;

	return stuck_ns >= 0 && stuck_ns < cursor->end_ns;
}

static int compare_roots(const void *left, const void *right)
{
	const struct root *a = left;
	const struct root *b = right;

	if (a->thread != b->thread)
		return a->thread - b->thread;
	return a->link != b->link ? a->link - b->link : a->cause - b->cause;
}

static size_t merge_equal_roots(struct root *roots, size_t count)
{
	size_t kept = 1;

	qsort(roots, count, sizeof(*roots), compare_roots);
	for (size_t i = 1; i < count; i++) {
		if (compare_roots(&roots[kept - 1], &roots[i]) == 0)
			roots[kept - 1].share += roots[i].share;
		else
			roots[kept++] = roots[i];
	}
	return kept;
}

static size_t thin_roots(struct root *roots, size_t count)
{
	size_t stride = (count + MAX_ROOTS - 1) / MAX_ROOTS;

	for (size_t i = 1; stride > 1 && i < count; i++) {
		if (i % stride == 0)
			roots[i / stride] = roots[i];
		else
			roots[i / stride].share += roots[i].share;
	}
	return (count + stride - 1) / stride;
}

typedef VECTOR(struct root) root_list;

/* Adds the roots that are reached through one thread of a set. */
static void add_member(struct chains *chains, root_list *found, int32_t thread, double share)
{
	const struct cursor *cursor = chains->cursor;
	const struct sample *member = cursor_find(cursor, thread);

	if (!member || !sample_awaits_thread(cursor, member)) {
		bool exited = cursor->view->profile->threads.items[thread].end_ns <= cursor->end_ns;
		int32_t absent = exited ? ROOT_EXITED : ROOT_UNKNOWN;

		VECTOR_PUSH(found, {member ? thread : absent, PROFILE_NONE, PROFILE_NONE, share});
		return;
	}
	bool idle = activity_is_idle(cursor->view->profile, cursor_activity(cursor, member));
	struct roots beyond = chains_follow(chains, member);

	FOR_EACH (root, &beyond)
		VECTOR_PUSH(found, {root->thread, root->link < 0 ? member->activity : root->link,
				    root->cause < 0 && !idle ? member->activity : root->cause,
				    root->share * share});
}

static void resolve_set(struct chains *chains, int32_t index)
{
	const index_list *members = &chains->cursor->view->profile->thread_sets.items[index];
	size_t stride = (members->count + MAX_ROOTS - 1) / MAX_ROOTS;
	size_t chosen = (members->count + stride - 1) / stride;
	root_list found = {0};

	chains->sets[index] = (struct resolved_set){.snapshot = chains->snapshot};
	chains->depth++;
	for (size_t i = 0; i < members->count; i += stride)
		add_member(chains, &found, members->items[i], 1 / (double)chosen);
	chains->depth--;
	if (found.count > chosen)
		found.count = thin_roots(found.items, merge_equal_roots(found.items, found.count));
	chains->sets[index].first = chains->roots.count;
	chains->sets[index].count = found.count;
	FOR_EACH (root, &found)
		VECTOR_PUSH(&chains->roots, *root);
	free(found.items);
}

struct roots chains_follow(struct chains *chains, const struct sample *sample)
{
	const struct cursor *cursor = chains->cursor;

	if (chains->snapshot != cursor->next_snapshot) {
		chains->snapshot = cursor->next_snapshot;
		chains->roots.count = 0;
	}
	if (!sample_awaits_thread(cursor, sample))
		return without_thread(ROOT_HANDOFF);
	/* enum no_thread begins as enum awaited does. */
	if (sample->awaited < 0)
		return without_thread((enum no_thread)sample->awaited);
	if (cursor->view->profile->thread_sets.items[sample->awaited].count == 0 ||
	    chains->depth > MAX_DEPTH)
		return without_thread(ROOT_UNKNOWN);
	const struct resolved_set *set = &chains->sets[sample->awaited];

	if (set->snapshot != chains->snapshot)
		resolve_set(chains, sample->awaited);
	/* A cycle that broke later was a wake-up under way. */
	if (set->count == 0)
		return without_thread(is_stuck(cursor, sample->thread) ? ROOT_DEADLOCK
								       : ROOT_HANDOFF);
	return (struct roots){chains->roots.items + set->first, set->count};
}

void queues_add(struct queues *queues, const struct cursor *cursor, const struct sample *waiter)
{
	if (!queues->latest)
		queues->latest =
			xcalloc(cursor->view->profile->thread_sets.count, sizeof(uint32_t));
	if (waiter->awaited >= 0 && sample_awaits_thread(cursor, waiter)) {
		uint32_t *latest = &queues->latest[waiter->awaited];
		struct queue *queue =
			*latest < queues->list.count ? &queues->list.items[*latest] : NULL;

		if (queue && queue->sample.awaited == waiter->awaited &&
		    sample_awaits_thread(cursor, &queue->sample) &&
		    view_selects(cursor->view, &queue->sample) ==
			    view_selects(cursor->view, waiter) &&
		    cursor_activity(cursor, &queue->sample)->object ==
			    cursor_activity(cursor, waiter)->object) {
			queue->count++;
			return;
		}
		*latest = (uint32_t)queues->list.count;
	}
	VECTOR_PUSH(&queues->list, {*waiter, 1});
}

void queues_free(struct queues *queues)
{
	free(queues->list.items);
	free(queues->latest);
}

const char *no_thread_name(enum no_thread root)
{
	static const char *const names[] = {
		[-ROOT_UNKNOWN] = "[unknown]", [-ROOT_HANDOFF] = "[handoff]",
		[-ROOT_TIMEOUT] = "[timeout]", [-ROOT_NOBODY] = "[nobody]",
		[-ROOT_EXITED] = "[exited]",   [-ROOT_DEADLOCK] = "[deadlock]",
	};

	return names[-root];
}
