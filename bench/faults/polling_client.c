/* Between parallel steps, one thread polls for a service's reply. Fixed: it replies at once. */
#include "bench/faults/client.h"

#include <poll.h>

NOT_INLINED static void await_commit(int fd)
{
	send_request(fd, 10);
	poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
	READ_REPLY(fd);
}

static void *solve_part(void *unused)
{
	COMPUTE(10000);
	return unused;
}

static void run(void)
{
	int fd = connect_to_service();

	for (int step = 0; step < 40; step++) {
		team_run(cpus, solve_part);
		await_commit(fd);
	}
}
