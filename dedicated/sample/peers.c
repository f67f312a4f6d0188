#include "dedicated/sample/peers.h"

#include "dedicated/sample/tasks.h"
#include "dedicated/symbols/text.h"

#include <stdlib.h>
#include <sys/syscall.h>

#define MAX_USERS (1U << 16)

struct usage {
	struct channel channel;
	uint64_t direction;
};

/* A process in one snapshot. */
struct party {
	struct surveyed process;
	const struct image *image;
	struct sighting *sightings;
	size_t count;
	int32_t last_child, previous_sibling; /* parties, or -1 */
	int32_t whole_set;                    /* of all its threads, or -1 until it is needed */
	enum {
		IDLENESS_UNKNOWN,
		IDLENESS_IDLE,
		IDLENESS_ENGAGED,
	} idleness;
	const struct sighting *chosen_by; /* the last waiter that all its threads were chosen for */
};

struct search {
	struct recording *recording;
	struct peers *peers;
	struct intern parties; /* a pid -> struct party */
	/* What the present waiter awaits. */
	VECTOR(struct party *) wholes;
	VECTOR(int32_t) threads;
};

void peers_init(struct peers *peers)
{
	channels_init(&peers->channels);
	peers->users = INTERN_WITH(int32_t);
}

static bool is_in_known_call(const struct sighting *sighting)
{
	enum wait_reason reason = sighting->activity.reason;

	return sighting->task->peer_wait.is_known &&
	       (reason == REASON_IO || reason == REASON_REQUEST || reason == REASON_CHILD);
}

/* The kernel's semaphores and message queues do not say who uses them. */
static bool awaits_any_process(const struct sighting *sighting)
{
	long number = sighting->task->peer_wait.call.number;

	return number == SYS_semop || number == SYS_semtimedop || number == SYS_msgsnd ||
	       number == SYS_mq_timedsend;
}

static struct party *party_at(const struct search *search, int32_t id)
{
	return id < 0 ? NULL : intern_value(&search->parties, id);
}

static struct party *party_of(const struct search *search, pid_t pid)
{
	return party_at(search, intern_find(&search->parties, &pid, sizeof(pid)));
}

static void gather_parties(struct search *search, struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct sighting *sighting = &snapshot->sightings.items[i];
		struct image *image = sighting->task->image;

		if (!image)
			continue;

		struct party *party = intern_entry(&search->parties, &image->pid, sizeof(pid_t));

		if (!party->count)
			*party = (struct party){{image->pid, task_thread(sighting->task).memory_id,
						 &image->inventory},
						image,
						sighting,
						.last_child = -1,
						.previous_sibling = -1,
						.whole_set = -1};
		party->count++;
	}
	for (int32_t id = 0; id < (int32_t)search->parties.count; id++) {
		struct party *party = party_at(search, id);
		struct party *parent = party_of(search, party->image->parent_pid);

		if (parent) {
			party->previous_sibling = parent->last_child;
			parent->last_child = id;
		}
	}
}

/* Returns whether the sleep may be on a channel. */
static bool follow_sleep(struct search *search, const struct party *party,
			 const struct sighting *sighting, uint64_t time_ns)
{
	struct peer_wait *wait = &sighting->task->peer_wait;
	struct watchlist *list = &wait->watchlist;
	struct intern *users = &search->peers->users;

	if (wait->is_new || (list->expiry_ns && list->expiry_ns <= time_ns)) {
		wait->is_new = false;
		watchlist_read(list, &wait->call, &party->process, time_ns);
		if (users->count >= MAX_USERS)
			intern_clear(users);
		for (size_t i = 0; party->count > 1 && i < list->ends.count; i++) {
			struct usage usage = {list->ends.items[i].end.channel,
					      list->ends.items[i].direction};

			*(int32_t *)intern_entry(users, &usage, sizeof(usage)) =
				sighting->task->thread;
		}
	}
	return list->ends.count || list->expiry_ns;
}

static void survey_parties(struct search *search, uint64_t time_ns)
{
	size_t count = search->parties.count;
	struct surveyed *processes = xreallocarray(NULL, count, sizeof(*processes));

	for (size_t id = 0; id < count; id++)
		processes[id] = party_at(search, (int32_t)id)->process;
	search->recording->facts.losses[LOST_PEERS] +=
		channels_survey(&search->peers->channels, processes, count, time_ns);
	free(processes);
}

static void find_far_end(const struct search *search, const struct party *party,
			 const struct watched_end *watched, struct far_end *far)
{
	channels_find_far_end(&search->peers->channels, &party->process, &watched->end,
			      watched->direction, far);
}

static bool waits_for_strangers(const struct search *search, const struct party *party,
				const struct sighting *sighting)
{
	const struct watchlist *list = &sighting->task->peer_wait.watchlist;
	struct far_end far;

	if (sighting->activity.reason != REASON_REQUEST || !is_in_known_call(sighting) ||
	    (list->child && party->last_child >= 0))
		return false;
	for (size_t i = 0; i < list->ends.count; i++) {
		find_far_end(search, party, &list->ends.items[i], &far);
		if (far.count)
			return false;
	}
	return true;
}

/* Whether it only waits for requests, and none from the launch. */
static bool is_idle(const struct search *search, struct party *party)
{
	if (party->idleness == IDLENESS_UNKNOWN) {
		party->idleness = IDLENESS_IDLE;
		for (size_t i = 0; i < party->count && party->idleness == IDLENESS_IDLE; i++) {
			if (!waits_for_strangers(search, party, &party->sightings[i]))
				party->idleness = IDLENESS_ENGAGED;
		}
	}
	return party->idleness == IDLENESS_IDLE;
}

static bool only_minds_children(const struct party *party)
{
	return party->count == 1 && party->sightings->activity.reason == REASON_CHILD;
}

static void choose_whole(struct search *search, const struct sighting *waiter, struct party *party)
{
	if (party->chosen_by != waiter)
		VECTOR_PUSH(&search->wholes, party);
	party->chosen_by = waiter;
}

static const struct sighting *last_user(const struct search *search, const struct party *party,
					struct usage usage)
{
	int32_t id = intern_find(&search->peers->users, &usage, sizeof(usage));

	for (size_t i = 0; id >= 0 && i < party->count; i++) {
		if (party->sightings[i].task->thread ==
		    *(const int32_t *)intern_value(&search->peers->users, id))
			return &party->sightings[i];
	}
	return NULL;
}

static bool sleeps_on(const struct sighting *sighting, struct channel channel)
{
	const struct watchlist *list = &sighting->task->peer_wait.watchlist;

	for (size_t i = 0; is_in_known_call(sighting) && i < list->ends.count; i++) {
		if (list->ends.items[i].end.channel.inode == channel.inode)
			return true;
	}
	return false;
}

/*
 * The thread that was last seen at the far end. On a socket, one that took the request will send
 * the answer, unless it is already waiting for the next.
 */
static const struct sighting *find_user(const struct search *search, const struct party *party,
					const struct far_end *far, bool is_socket)
{
	const struct sighting *user =
		last_user(search, party, (struct usage){far->channel, far->direction});

	for (uint64_t direction = 0; !user && is_socket && direction < DIRECTION_COUNT;
	     direction++) {
		user = last_user(search, party, (struct usage){far->channel, direction});
		if (user && sleeps_on(user, far->channel))
			user = NULL;
	}
	return user;
}

/* Where nothing shows which thread will end a wait, it is one of those at work. */
static void choose_workers(struct search *search, const struct party *party)
{
	for (size_t i = 0; i < party->count; i++) {
		if (party->sightings[i].activity.reason == REASON_NONE)
			VECTOR_PUSH(&search->threads, party->sightings[i].task->thread);
	}
}

static void choose_holders(struct search *search, const struct party *own,
			   const struct sighting *waiter, const struct watched_end *watched)
{
	bool has_choice = waiter->task->peer_wait.watchlist.descriptors > 1;
	struct party *holders[MAX_HOLDERS];
	size_t count = 0;
	size_t minders = 0;
	struct far_end far;

	find_far_end(search, own, watched, &far);
	/* An event loop watches a pipe of its own only to be roused. */
	if (far.is_own && !far.count && waiter->activity.reason == REASON_IO)
		choose_workers(search, own);
	for (size_t i = 0; i < far.count; i++) {
		struct party *party = party_of(search, far.holders[i]);

		/* A server's children also watch a pipe that only tells of its death. */
		if (!party || (has_choice && is_idle(search, party)))
			continue;
		holders[count++] = party;
		minders += only_minds_children(party);
	}
	for (size_t i = 0; i < count; i++) {
		/* A shell holds what it has handed down to the command that uses it. */
		if (minders < count && only_minds_children(holders[i]))
			continue;

		const struct sighting *user =
			holders[i]->count > 1
				? find_user(search, holders[i], &far, watched->end.is_socket)
				: NULL;

		if (user)
			VECTOR_PUSH(&search->threads, user->task->thread);
		else
			choose_whole(search, waiter, holders[i]);
	}
}

static void choose_children(struct search *search, const struct party *own, struct sighting *waiter)
{
	pid_t wanted = waiter->task->peer_wait.watchlist.child;

	for (struct party *child = party_at(search, own->last_child); wanted && child;
	     child = party_at(search, child->previous_sibling)) {
		if (wanted != ANY_CHILD && wanted != child->process.pid &&
		    wanted != child->image->report.own_pid)
			continue;
		choose_whole(search, waiter, child);
		waiter->activity.reason = REASON_CHILD;
	}
}

static int compare_ids(const void *left, const void *right)
{
	return *(const int32_t *)left - *(const int32_t *)right;
}

static int32_t chosen_set(struct search *search)
{
	struct party *only = search->wholes.count == 1 && !search->threads.count
				     ? search->wholes.items[0]
				     : NULL;

	if (only && only->whole_set >= 0)
		return only->whole_set;
	for (size_t i = 0; i < search->wholes.count; i++) {
		for (size_t k = 0; k < search->wholes.items[i]->count; k++)
			VECTOR_PUSH(&search->threads,
				    search->wholes.items[i]->sightings[k].task->thread);
	}
	if (!search->threads.count)
		return AWAITED_UNKNOWN;

	int32_t *threads = search->threads.items;
	size_t count = 1;

	qsort(threads, search->threads.count, sizeof(*threads), compare_ids);
	for (size_t i = 1; i < search->threads.count; i++) {
		if (threads[i] != threads[count - 1])
			threads[count++] = threads[i];
	}

	int32_t set = intern_add(&search->recording->facts.series.thread_sets, threads,
				 count * sizeof(*threads), NULL);

	if (only)
		only->whole_set = set;
	return set;
}

static void find_awaited(struct search *search, const struct party *own, struct sighting *waiter)
{
	const struct watchlist *list = &waiter->task->peer_wait.watchlist;

	search->wholes.count = search->threads.count = 0;
	for (size_t i = 0; i < list->ends.count; i++)
		choose_holders(search, own, waiter, &list->ends.items[i]);
	choose_children(search, own, waiter);
	for (int32_t id = 0; awaits_any_process(waiter) && id < (int32_t)search->parties.count;
	     id++)
		choose_workers(search, party_at(search, id));
	waiter->awaited = chosen_set(search);
	if (list->ends.count)
		waiter->activity.direction = list->direction;
}

/* A process that is alone can be waiting only for itself, at a channel between its threads. */
static bool may_have_peer(const struct recording *recording, const struct sighting *sighting)
{
	static const char *const local_channels[] = {"pipe", "UNIX", NULL};
	const struct activity *activity = &sighting->activity;

	return is_in_known_call(sighting) &&
	       (recording->images.count > 1 || awaits_any_process(sighting) ||
		(activity->reason == REASON_IO && activity->target >= 0 &&
		 starts_with_any(intern_key(&recording->facts.targets, activity->target),
				 local_channels)));
}

static const struct party *party_of_sleeper(const struct search *search,
					    const struct sighting *sighting)
{
	const struct image *image = sighting->task->image;

	return image && may_have_peer(search->recording, sighting) ? party_of(search, image->pid)
								   : NULL;
}

static void find_all_awaited(struct recording *recording, struct snapshot *snapshot)
{
	struct search search = {recording, &recording->peers, .parties = INTERN_WITH(struct party)};
	struct sighting *sightings = snapshot->sightings.items;
	bool has_sleepers = false;
	bool has_channels = false;

	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		if (!is_in_known_call(&sightings[i]))
			continue;
		sightings[i].activity.direction =
			call_direction(&sightings[i].task->peer_wait.call);
		has_sleepers |= may_have_peer(recording, &sightings[i]);
	}
	if (!has_sleepers || snapshot->sightings.count < 2)
		return;
	gather_parties(&search, snapshot);
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		const struct party *party = party_of_sleeper(&search, &sightings[i]);

		has_channels |=
			party && follow_sleep(&search, party, &sightings[i], snapshot->time_ns);
	}
	if (has_channels)
		survey_parties(&search, snapshot->time_ns);
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		const struct party *party = party_of_sleeper(&search, &sightings[i]);

		if (party)
			find_awaited(&search, party, &sightings[i]);
	}
	intern_clear(&search.parties);
	free(search.wholes.items);
	free(search.threads.items);
}

/* A socket that nothing is known of yet is taken to be like those of the thread's last wait. */
static bool is_client(struct recording *recording, const struct task *task, uint64_t time_ns)
{
	pid_t pid = task_thread(task).memory_id;
	struct channel_end ends[FEW_DESCRIPTORS];
	size_t count = call_read_sockets(&task->peer_wait.call, pid, ends);
	bool has_client = false;

	for (size_t i = 0; i < count; i++) {
		enum socket_side side =
			channels_find_side(&recording->peers.channels, pid, &ends[i], time_ns);

		if (side == SIDE_SERVER)
			return false;
		has_client |= side == SIDE_CLIENT ||
			      (side == SIDE_UNKNOWN && task->peer_wait.awaits_reply);
	}
	return has_client;
}

void peers_find(struct recording *recording, struct snapshot *snapshot)
{
	find_all_awaited(recording, snapshot);
	for (size_t i = 0; i < snapshot->sightings.count; i++) {
		struct sighting *sighting = &snapshot->sightings.items[i];
		struct peer_wait *wait = &sighting->task->peer_wait;

		if (sighting->activity.reason != REASON_REQUEST || !wait->is_known ||
		    !sighting->task->image || sighting->awaited >= 0)
			continue;
		if (!wait->is_judged)
			wait->awaits_reply =
				is_client(recording, sighting->task, snapshot->time_ns);
		wait->is_judged = true;
		if (wait->awaits_reply)
			sighting->activity.direction = DIRECTION_REPLY;
	}
}
