/*
 * Sessions wait for the program's own lock with poll(), in the midst of a request, as they wait for
 * requests. Fixed: each has a row of its own.
 */
#include "bench/faults/fault.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

static int *clients;
static int shared_row; /* an event that is set while the row is free */

static NOT_INLINED void wait_for_event(int descriptor)
{
	poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1);
	KEEP();
}

static NOT_INLINED void lock_row(int row)
{
	for (eventfd_t value; eventfd_read(row, &value) != 0;)
		wait_for_event(row);
}

static NOT_INLINED void update_row(int row)
{
	COMPUTE(100);
	lock_row(row);
	COMPUTE(1900);
	eventfd_write(row, 1);
	KEEP();
}

static void *send_requests(void *index)
{
	char request = 0;

	for (int i = 0; i < 100; i++)
		if (write(clients[2L * index_of(index)], &request, 1) != 1 ||
		    read(clients[2L * index_of(index)], &request, 1) != 1)
			err(EXIT_FAILURE, "request");
	return NULL;
}

static void *serve_session(void *index)
{
	int client = clients[2L * index_of(index) + 1];
	int row = fixed ? eventfd(1, EFD_NONBLOCK) : shared_row;
	char request;

	for (;;) {
		wait_for_event(client);
		if (read(client, &request, 1) != 1)
			err(EXIT_FAILURE, "read");
		update_row(row);
		if (write(client, &request, 1) != 1)
			err(EXIT_FAILURE, "write");
	}
}

static void run(void)
{
	clients = calloc(4L * cpus, sizeof(*clients));
	shared_row = eventfd(1, EFD_NONBLOCK);
	for (long i = 0; i < 2L * cpus; i++)
		if (socketpair(AF_UNIX, SOCK_STREAM, 0, &clients[2 * i]) != 0)
			err(EXIT_FAILURE, "socketpair");
	free(team_start(2 * cpus, serve_session).threads);
	team_run(2 * cpus, send_requests);
}
