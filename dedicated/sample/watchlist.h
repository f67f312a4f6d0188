/* What a sleeping system call waits for, where another process could bring that about. */
#ifndef QPROF_SAMPLE_WATCHLIST_H
#define QPROF_SAMPLE_WATCHLIST_H

#include "dedicated/sample/channels.h"
#include "dedicated/sample/procfs.h"

#define ANY_CHILD (-1)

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

void watchlist_read(struct watchlist *list, const struct task_syscall *call,
		    const struct surveyed *process, uint64_t time_ns);

#endif
