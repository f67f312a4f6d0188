/* Usage: cache_client PORT ROUNDS. Stores and reads back values in a memcached on loopback. */
#include "bench/support.h"

#include <arpa/inet.h>
#include <unistd.h>

/* Requests go out in batches, so that the server's work outweighs the client's. */
#define PAIRS_PER_BATCH 16

static long port;
static long rounds;
static _Atomic long failures;

static bool exchange(int server, const char *request, const char *expected)
{
	char reply[4096];
	ssize_t request_bytes = (ssize_t)strlen(request);
	ssize_t reply_bytes = (ssize_t)strlen(expected);

	if (send(server, request, request_bytes, MSG_NOSIGNAL) != request_bytes)
		return false;

	ssize_t bytes = recv(server, reply, reply_bytes, MSG_WAITALL);

	if (bytes == reply_bytes && memcmp(reply, expected, reply_bytes) == 0)
		return true;
	warnx("expected:\n%sgot %zd bytes:\n%.*s", expected, bytes, bytes < 0 ? 0 : (int)bytes,
	      reply);
	return false;
}

static bool run_batch(int server, int client, long round)
{
	char request[4096];
	char expected[4096];
	char *request_end = request;
	char *expected_end = expected;

	for (long i = 0; i < PAIRS_PER_BATCH; i++) {
		long key = client * 10000L + (round * PAIRS_PER_BATCH + i) % 10000;

		request_end += sprintf(request_end, "set k%ld 0 0 12\r\n%012ld\r\nget k%ld\r\n",
				       key, round, key);
		expected_end += sprintf(
			expected_end, "STORED\r\nVALUE k%ld 0 12\r\n%012ld\r\nEND\r\n", key, round);
	}
	return exchange(server, request, expected);
}

static void *run_client(void *index)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct timeval patience = {.tv_sec = 5};
	int server = socket(AF_INET, SOCK_STREAM, 0);
	long round = 0;

	setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (connect(server, (struct sockaddr *)&address, sizeof(address)) != 0)
		err(EXIT_FAILURE, "port %ld", port);
	while (round < rounds && run_batch(server, index_of(index), round))
		round++;
	failures += rounds - round;
	close(server);
	return NULL;
}

int main(int argc, char **argv)
{
	double start_s = now_s();

	port = number_argument(argc, argv, 1);
	rounds = number_argument(argc, argv, 2);
	team_run(2 * cpu_count(), run_client);
	report("failed_batches", (double)failures);
	return report_elapsed(start_s);
}
