#include "dedicated/serve/events.h"

#include "lib/contract/basics.h"

#include <sys/epoll.h>

void events_add(int events_fd, int fd, enum event_source source, int number)
{
	struct epoll_event event = {EPOLLIN, {.u64 = (uint64_t)source << 32 | (uint32_t)number}};

	epoll_ctl(events_fd, EPOLL_CTL_ADD, fd, &event);
}

void events_remove(int events_fd, int fd)
{
	epoll_ctl(events_fd, EPOLL_CTL_DEL, fd, NULL);
}

bool is_due(uint64_t *moment_ns, uint64_t time_ns)
{
	if (!*moment_ns || *moment_ns > time_ns)
		return false;
	*moment_ns = 0;
	return true;
}

int milliseconds_until(uint64_t moment_ns, uint64_t time_ns)
{
	return moment_ns > time_ns ? (int)((moment_ns - time_ns) / NS_PER_MS) + 1 : 0;
}
