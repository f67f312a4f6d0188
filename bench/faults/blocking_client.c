/* Workers wait for each reply of a slow service. Fixed: they ask seldom, and it replies at once. */
#include "bench/faults/client.h"

NOT_INLINED static void fetch_price(int fd)
{
	send_request(fd, 3);
	READ_REPLY(fd);
}

static void *price_orders(void *unused)
{
	int fd = connect_to_service();

	for (int i = 0; i < 120; i++) {
		if (!fixed || i % 40 == 0)
			fetch_price(fd);
		COMPUTE(3000);
	}
	return unused;
}

static void run(void)
{
	team_run(cpus, price_orders);
}
