#include "dedicated/sample/channels.h"

#include "lib/contract/basics.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define MAX_DESCRIPTORS 4096
#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_PAUSE_NS (500 * NS_PER_MS)
/* Surveys and questions each get one part in so many of a CPU, and can save up for a burst. */
#define BUDGET_DIVISOR 400
#define BURST_NS ((int64_t)(10 * NS_PER_MS))

void channels_init(struct channels *channels)
{
	*channels = (struct channels){.chains = INTERN_WITH(int32_t),
				      .socket_pairs = INTERN_WITH(struct socket_pair),
				      .survey_credit_ns = BURST_NS,
				      .question_credit_ns = BURST_NS};
}

static bool read_end(int directory, const char *path, int fd, struct channel_end *end)
{
	struct statx status;

	/* The file may be on a server that does not answer, or that is being profiled. */
	if (statx(directory, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0 ||
	    (!S_ISFIFO(status.stx_mode) && !S_ISSOCK(status.stx_mode)))
		return false;
	*end = (struct channel_end){
		{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
		fd,
		S_ISSOCK(status.stx_mode),
		S_ISSOCK(status.stx_mode) ? S_IRUSR | S_IWUSR : 0};
	return true;
}

bool channel_end_read(pid_t pid, int fd, struct channel_end *end)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	return read_end(AT_FDCWD, path, fd, end);
}

static int compare_descriptors(const void *fd, const void *end)
{
	return *(const int *)fd - ((const struct channel_end *)end)->fd;
}

bool channel_end_recall(const struct inventory *inventory, int fd, struct channel_end *end)
{
	const struct channel_end *found =
		inventory->ends.count ? bsearch(&fd, inventory->ends.items, inventory->ends.count,
						sizeof(*end), compare_descriptors)
				      : NULL;

	if (found)
		*end = *found;
	return found;
}

static struct inventory take_inventory(pid_t pid)
{
	struct inventory inventory = {0};
	size_t descriptors = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	DIR *directory = opendir(path);

	if (!directory)
		return inventory;
	for (struct dirent *entry; !inventory.is_cut && (entry = readdir(directory));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		struct channel_end end;
		struct stat link;

		if (entry->d_name[0] == '.')
			continue;
		inventory.is_cut = ++descriptors > MAX_DESCRIPTORS;
		if (!read_end(dirfd(directory), entry->d_name, fd, &end))
			continue;
		if (!end.is_socket &&
		    fstatat(dirfd(directory), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0)
			end.access = link.st_mode & (S_IRUSR | S_IWUSR);
		VECTOR_PUSH(&inventory.ends, end);
	}
	closedir(directory);
	return inventory;
}

/* Returns whether anything has changed. A process that is opening some will soon close others. */
static bool survey(const struct surveyed *process, uint64_t time_ns)
{
	struct inventory *known = process->inventory;
	struct inventory found = take_inventory(process->reader);
	bool has_changed =
		found.ends.count != known->ends.count ||
		(found.ends.count && memcmp(found.ends.items, known->ends.items,
					    found.ends.count * sizeof(*found.ends.items)) != 0);

	found.pause_ns = has_changed || !known->pause_ns
				 ? SHORTEST_PAUSE_NS
				 : MIN(4 * known->pause_ns, LONGEST_PAUSE_NS);
	found.due_ns = time_ns + found.pause_ns;
	free(known->ends.items);
	*known = found;
	return has_changed;
}

static void index_holders(struct channels *channels, const struct surveyed *processes, size_t count)
{
	intern_clear(&channels->chains);
	channels->holders.count = 0;
	for (const struct surveyed *process = processes; process < processes + count; process++) {
		for (size_t i = 0; i < process->inventory->ends.count; i++) {
			const struct channel_end *end = &process->inventory->ends.items[i];
			int32_t *last = intern_entry(&channels->chains, &end->channel,
						     sizeof(end->channel));

			if (*last && channels->holders.items[*last - 1].pid == process->pid) {
				channels->holders.items[*last - 1].access |= end->access;
				continue;
			}
			VECTOR_PUSH(&channels->holders, {process->pid, *last - 1, end->access});
			*last = (int32_t)channels->holders.count;
		}
	}
}

static int compare_due(const void *left, const void *right)
{
	uint64_t a = ((const struct surveyed *)left)->inventory->due_ns;
	uint64_t b = ((const struct surveyed *)right)->inventory->due_ns;

	return (a > b) - (a < b);
}

static int64_t cpu_time_ns(void)
{
	return (int64_t)clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void earn_credit(struct channels *channels, uint64_t time_ns)
{
	int64_t earned_ns = (int64_t)((time_ns - channels->time_ns) / BUDGET_DIVISOR);

	channels->survey_credit_ns = MIN(channels->survey_credit_ns + earned_ns, BURST_NS);
	channels->question_credit_ns = MIN(channels->question_credit_ns + earned_ns, BURST_NS);
	channels->time_ns = time_ns;
}

size_t channels_survey(struct channels *channels, struct surveyed *processes, size_t count,
		       uint64_t time_ns)
{
	bool is_any_due = false;
	bool has_changed = false;
	size_t newly_cut = 0;

	earn_credit(channels, time_ns);
	for (size_t i = 0; i < count; i++) {
		struct inventory *inventory = processes[i].inventory;

		if (channels->has_news)
			inventory->due_ns = MIN(inventory->due_ns, time_ns);
		is_any_due |= inventory->due_ns <= time_ns;
	}
	channels->has_news = false;
	if (!is_any_due || channels->survey_credit_ns <= 0)
		return 0;

	int64_t until_ns = cpu_time_ns() + channels->survey_credit_ns;

	qsort(processes, count, sizeof(*processes), compare_due);
	for (size_t i = 0; i < count && processes[i].inventory->due_ns <= time_ns; i++) {
		bool was_cut = processes[i].inventory->is_cut;

		has_changed |= survey(&processes[i], time_ns);
		newly_cut += processes[i].inventory->is_cut && !was_cut;
		if (cpu_time_ns() >= until_ns)
			break;
	}
	if (has_changed)
		index_holders(channels, processes, count);
	channels->survey_credit_ns = until_ns - cpu_time_ns();
	return newly_cut;
}

static int32_t last_holder(const struct channels *channels, struct channel channel)
{
	int32_t id = intern_find(&channels->chains, &channel, sizeof(channel));

	return id < 0 ? -1 : *(const int32_t *)intern_value(&channels->chains, id) - 1;
}

static uint64_t socket_peer(struct channels *channels, pid_t pid, const struct channel_end *end)
{
	struct intern *pairs = &channels->socket_pairs;
	uint64_t inode = end->channel.inode;
	bool should_ask;
	uint64_t peer = socket_pairs_find(pairs, inode, channels->time_ns, &should_ask);

	if (!should_ask || channels->question_credit_ns <= 0)
		return peer;

	int64_t until_ns = cpu_time_ns() + channels->question_credit_ns;

	socket_pairs_ask(pairs, pid, end->fd, inode, channels->time_ns);
	channels->question_credit_ns = until_ns - cpu_time_ns();
	peer = socket_pairs_find(pairs, inode, channels->time_ns, &should_ask);
	channels->has_news |=
		peer && last_holder(channels, (struct channel){end->channel.device, peer}) < 0;
	return peer;
}

enum socket_side channels_find_side(struct channels *channels, pid_t pid,
				    const struct channel_end *end, uint64_t time_ns)
{
	earn_credit(channels, time_ns);
	if (!socket_pairs_side(&channels->socket_pairs, end->channel.inode))
		socket_peer(channels, pid, end);
	return socket_pairs_side(&channels->socket_pairs, end->channel.inode);
}

void channels_find_far_end(struct channels *channels, const struct surveyed *process,
			   const struct channel_end *end, enum wait_direction direction,
			   struct far_end *far)
{
	static const uint16_t able[] = {[DIRECTION_NONE] = S_IRUSR | S_IWUSR,
					[DIRECTION_INPUT] = S_IWUSR,
					[DIRECTION_ROOM] = S_IRUSR};
	static const enum wait_direction opposite[] = {[DIRECTION_NONE] = DIRECTION_NONE,
						       [DIRECTION_INPUT] = DIRECTION_ROOM,
						       [DIRECTION_ROOM] = DIRECTION_INPUT};
	struct channel_end known;

	far->channel = end->channel;
	far->count = 0;
	far->is_own = false;
	if (!channel_end_recall(process->inventory, end->fd, &known) ||
	    known.channel.inode != end->channel.inode)
		channels->has_news |= !process->inventory->is_cut;
	else if (direction == DIRECTION_NONE && !end->is_socket)
		direction = known.access & S_IRUSR ? DIRECTION_INPUT : DIRECTION_ROOM;
	far->direction = opposite[direction];
	if (end->is_socket)
		far->channel.inode = socket_peer(channels, process->reader, end);
	else if (direction == DIRECTION_NONE)
		return;
	for (int32_t i = last_holder(channels, far->channel), seen = 0; i >= 0;
	     i = channels->holders.items[i].previous) {
		const struct holder *holder = &channels->holders.items[i];

		if (++seen > MAX_HOLDERS) {
			far->count = 0;
			return;
		}
		if (!(holder->access & able[direction]))
			continue;
		if (holder->pid == process->pid)
			far->is_own = true;
		else
			far->holders[far->count++] = holder->pid;
	}
}
