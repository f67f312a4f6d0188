/* Every client is given to the first of the event loops. Fixed: they are dealt out in turn. */
#include "bench/faults/fault.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static int *pollers;

static void render_page(void)
{
	COMPUTE(2000);
}

static void *event_loop(void *index)
{
	struct epoll_event event;
	char request;

	while (epoll_wait(pollers[index_of(index)], &event, 1, -1) == 1 &&
	       read(event.data.fd, &request, 1) == 1) {
		render_page();
		if (write(event.data.fd, &request, 1) != 1)
			err(EXIT_FAILURE, "write");
	}
	return NULL;
}

static void *browse(void *index)
{
	int ends[2];
	char page = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		err(EXIT_FAILURE, "socketpair");
	epoll_ctl(pollers[fixed ? index_of(index) % cpus : 0], EPOLL_CTL_ADD, ends[1],
		  &(struct epoll_event){EPOLLIN, {.fd = ends[1]}});
	for (int i = 0; i < 50; i++)
		if (write(ends[0], &page, 1) != 1 || read(ends[0], &page, 1) != 1)
			err(EXIT_FAILURE, "request");
	return NULL;
}

static void run(void)
{
	pollers = calloc(cpus, sizeof(*pollers));
	for (int i = 0; i < cpus; i++)
		pollers[i] = epoll_create1(0);
	free(team_start(cpus, event_loop).threads);
	team_run(4 * cpus, browse);
}
