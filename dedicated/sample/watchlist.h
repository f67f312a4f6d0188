/* What a sleeping system call waits for, where another process could bring that about. */
#ifndef QPROF_SAMPLE_WATCHLIST_H
#define QPROF_SAMPLE_WATCHLIST_H

#include "dedicated/sample/channels.h"
#include "dedicated/sample/procfs.h"

#define ANY_CHILD (-1)
/* So many descriptors are looked at afresh; more are taken from the last survey. */
#define FEW_DESCRIPTORS 4

struct watched_end {
	struct channel_end end;
	enum wait_direction direction;
};

/* All zeros is an empty one. */
struct watchlist {
	VECTOR(struct watched_end) ends;
	size_t descriptors; /* of all kinds */
	pid_t child;        /* in the sleeper's namespace; ANY_CHILD; or 0 */
	enum wait_direction direction;
	int epoll_fd;
	uint64_t epoll_until_ns; /* until then, the list is taken to be that of `epoll_fd` */
	uint64_t expiry_ns;      /* of a list that relies on a survey, or 0 */
};

/* The direction of a call on one descriptor, which takes no look at the process. */
enum wait_direction call_direction(const struct task_syscall *call);

/*
 * Fills `ends` with the sockets that a call waits to read, and returns how many. That is 0 if it
 * waits for anything else as well, or for more than a few, or is an event loop's.
 */
size_t call_read_sockets(const struct task_syscall *call, pid_t pid,
			 struct channel_end ends[FEW_DESCRIPTORS]);

void watchlist_read(struct watchlist *list, const struct task_syscall *call,
		    const struct surveyed *process, uint64_t time_ns);

#endif
