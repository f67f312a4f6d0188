#include "dedicated/sample/watchlist.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MAX_WATCHED 256
#define LIST_LIFE_NS (50 * NS_PER_MS)
/* Listing an epoll set takes the kernel time for each member. */
#define EPOLL_LIFE_PER_COST 500
#define WAITID_PIDFD 3

struct descriptors {
	size_t count;
	struct pollfd items[MAX_WATCHED];
};

static void add(struct descriptors *list, uint64_t fd, unsigned events)
{
	if (list->count < MAX_WATCHED)
		list->items[list->count++] = (struct pollfd){(int)fd, (short)events, 0};
}

enum wait_direction call_direction(const struct task_syscall *call)
{
	switch (call->number) {
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
		return DIRECTION_INPUT;
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
		return DIRECTION_ROOM;
	default:
		return DIRECTION_NONE;
	}
}

static void read_polled(struct descriptors *list, pid_t pid, const uint64_t *arguments)
{
	size_t wanted = MIN((uint32_t)arguments[1], MAX_WATCHED) * sizeof(list->items[0]);
	ssize_t bytes = procfs_read_memory(pid, arguments[0], list->items, wanted);

	list->count = MAX(bytes, 0) / sizeof(list->items[0]);
}

static void read_selected(struct descriptors *list, pid_t pid, const uint64_t *arguments)
{
	int count = MIN(MAX((int)arguments[0], 0), FD_SETSIZE);
	fd_set sets[2] = {0};

	for (int i = 0; i < 2; i++) {
		if (arguments[1 + i])
			procfs_read_memory(pid, arguments[1 + i], &sets[i], howmany(count, NBBY));
	}
	for (int fd = 0; fd < count; fd++) {
		unsigned events = (FD_ISSET(fd, &sets[0]) ? POLLIN : 0) |
				  (FD_ISSET(fd, &sets[1]) ? POLLOUT : 0);

		if (events)
			add(list, fd, events);
	}
}

static FILE *open_description(pid_t pid, int fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", pid, fd);
	return fopen(path, "re");
}

static const char *after(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : NULL;
}

/* Its events have the values of poll()'s. */
static void read_epoll_set(struct descriptors *list, pid_t pid, int epoll_fd)
{
	FILE *description = open_description(pid, epoll_fd);
	char line[256];

	if (!description)
		return;
	while (list->count < MAX_WATCHED && fgets(line, sizeof(line), description)) {
		const char *fd = after(line, "tfd:");
		const char *events = after(line, "events:");

		if (fd && events)
			add(list, strtoul(fd, NULL, 10), strtoul(events, NULL, 16));
	}
	fclose(description);
}

static pid_t process_of_pidfd(pid_t pid, int fd)
{
	FILE *description = open_description(pid, fd);
	char line[256];
	long found = 0;

	if (!description)
		return 0;
	/* The last of these numbers is that in the innermost namespace. */
	while (fgets(line, sizeof(line), description)) {
		if (after(line, "NSpid:") && strrchr(line, '\t'))
			found = strtol(strrchr(line, '\t'), NULL, 10);
	}
	fclose(description);
	return (pid_t)MAX(found, 0);
}

static bool has_child_signal(pid_t pid, uint64_t set_address, bool otherwise)
{
	uint64_t set;

	if (procfs_read_memory(pid, set_address, &set, sizeof(set)) != sizeof(set))
		return otherwise;
	return set >> (SIGCHLD - 1) & 1;
}

/* Shells and timeout(1) wait for their children by waiting for the signal. */
static pid_t awaited_child(pid_t pid, const struct task_syscall *call)
{
	const uint64_t *arguments = call->arguments;

	switch (call->number) {
	case SYS_wait4:
		return (pid_t)arguments[0] > 0 ? (pid_t)arguments[0] : ANY_CHILD;
	case SYS_waitid:
		if ((int)arguments[0] == WAITID_PIDFD)
			return process_of_pidfd(pid, (int)arguments[1]);
		return (int)arguments[0] == P_PID ? (pid_t)arguments[1] : ANY_CHILD;
	case SYS_rt_sigsuspend:
		return has_child_signal(pid, arguments[0], true) ? 0 : ANY_CHILD;
	case SYS_rt_sigtimedwait:
		return has_child_signal(pid, arguments[0], false) ? ANY_CHILD : 0;
	default:
		return 0;
	}
}

static bool waits_on_epoll(const struct task_syscall *call)
{
	switch (call->number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait2:
	case SYS_epoll_pwait:
		return true;
	default:
		return false;
	}
}

static void read_descriptors(struct descriptors *list, pid_t pid, const struct task_syscall *call)
{
	const uint64_t *arguments = call->arguments;
	enum wait_direction direction = call_direction(call);

	switch (call->number) {
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		read_polled(list, pid, arguments);
		break;
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		read_selected(list, pid, arguments);
		break;
	case SYS_splice:
	case SYS_tee:
		add(list, arguments[0], POLLIN);
		add(list, arguments[call->number == SYS_tee ? 1 : 2], POLLOUT);
		break;
	default:
		if (waits_on_epoll(call))
			read_epoll_set(list, pid, (int)arguments[0]);
		else if (direction != DIRECTION_NONE)
			add(list, arguments[0], direction == DIRECTION_INPUT ? POLLIN : POLLOUT);
	}
}

static enum wait_direction direction_of(unsigned events)
{
	if (!(events & POLLIN) == !(events & POLLOUT))
		return DIRECTION_NONE;
	return events & POLLIN ? DIRECTION_INPUT : DIRECTION_ROOM;
}

size_t call_read_sockets(const struct task_syscall *call, pid_t pid,
			 struct channel_end ends[FEW_DESCRIPTORS])
{
	struct descriptors list;

	list.count = 0;
	if (!waits_on_epoll(call))
		read_descriptors(&list, pid, call);
	if (list.count > FEW_DESCRIPTORS)
		return 0;
	for (size_t i = 0; i < list.count; i++) {
		if (!(list.items[i].events & POLLIN) ||
		    !channel_end_read(pid, list.items[i].fd, &ends[i]) || !ends[i].is_socket)
			return 0;
	}
	return list.count;
}

void watchlist_read(struct watchlist *list, const struct task_syscall *call,
		    const struct surveyed *process, uint64_t time_ns)
{
	bool is_epoll = waits_on_epoll(call);

	if (is_epoll && list->epoll_fd == (int)call->arguments[0] && time_ns < list->epoll_until_ns)
		return;

	struct descriptors descriptors;
	int64_t cost_ns = is_epoll ? -(int64_t)clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	unsigned all_events = 0;

	descriptors.count = 0;
	read_descriptors(&descriptors, process->reader, call);
	cost_ns += is_epoll ? (int64_t)clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;

	uint64_t until_ns = time_ns + MAX(LIST_LIFE_NS, (uint64_t)cost_ns * EPOLL_LIFE_PER_COST);
	bool are_few = descriptors.count <= FEW_DESCRIPTORS;

	list->ends.count = 0;
	for (size_t i = 0; i < descriptors.count; i++) {
		int fd = descriptors.items[i].fd;
		unsigned events = descriptors.items[i].events & (POLLIN | POLLOUT);
		struct channel_end end;

		if (fd < 0 || !events ||
		    !(are_few ? channel_end_read(process->reader, fd, &end)
			      : channel_end_recall(process->inventory, fd, &end)))
			continue;
		all_events |= events;
		VECTOR_PUSH(&list->ends, {end, direction_of(events)});
	}
	list->descriptors = descriptors.count;
	list->child = awaited_child(process->reader, call);
	list->direction = direction_of(all_events);
	list->epoll_fd = (int)call->arguments[0];
	list->epoll_until_ns = is_epoll ? until_ns : 0;
	list->expiry_ns = are_few ? 0 : until_ns;
}
