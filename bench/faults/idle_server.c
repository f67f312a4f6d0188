/* Has no fault: a server whose requests, here the ticks of a timer, are few. */
#include "bench/faults/fault.h"

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

static void handle_request(void)
{
	COMPUTE(500);
}

static void *serve(void *index)
{
	struct timespec gap = {.tv_nsec = 10000000 + 100000 * index_of(index)};
	struct pollfd source = {.fd = timerfd_create(CLOCK_MONOTONIC, 0), .events = POLLIN};
	uint64_t arrived;

	timerfd_settime(source.fd, 0, &(struct itimerspec){gap, gap}, NULL);
	for (int i = 0; i < 50; i++) {
		if (poll(&source, 1, -1) != 1 || read(source.fd, &arrived, sizeof(arrived)) < 0)
			err(EXIT_FAILURE, "waiting for a request");
		handle_request();
	}
	close(source.fd);
	return NULL;
}

static void run(void)
{
	team_run(cpus, serve);
}
