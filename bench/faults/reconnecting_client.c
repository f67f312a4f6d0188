/* Workers make a connection for each request to a slow service. Fixed: it replies at once. */
#include "bench/faults/client.h"

NOT_INLINED static void download_tile(void)
{
	int fd = connect_to_service();

	send_request(fd, 60);
	READ_REPLY(fd);
	close(fd);
}

static void *draw_tiles(void *unused)
{
	for (int i = 0; i < 8; i++) {
		download_tile();
		COMPUTE(50000);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, draw_tiles);
}
