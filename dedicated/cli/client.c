#include "dedicated/cli/client.h"

#include "lib/contract/basics.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int client_send(const char *session, enum message_type type, int value)
{
	struct message message = {SESSION_PROTOCOL, type, value, ""};
	struct sockaddr_un address;
	socklen_t length = session_address(&address, session);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	/* gVisor says who sent a message only if one end had asked by then. */
	if (connect(fd, (struct sockaddr *)&address, length) == 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
	    send(fd, &message, sizeof(message), MSG_NOSIGNAL) > 0)
		return fd;

	int error = errno;

	close(fd);
	errno = error;
	return -1;
}

/* The CPU time of the process at the other end, or 0. */
static uint64_t peer_cpu_ms(int connection)
{
	struct ucred peer;
	clockid_t clock;

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) !=
		    0 ||
	    peer.pid <= 0 || clock_getcpuclockid(peer.pid, &clock) != 0)
		return 0;
	return clock_ns(clock) / NS_PER_MS;
}

/* A sampler that adds up a very large run can be too busy for heartbeats. */
static bool await_word(int connection)
{
	const uint64_t busy_ms = PATIENCE_MS / 20;
	struct pollfd ready = {connection, POLLIN, 0};

	for (;;) {
		uint64_t before_ms = peer_cpu_ms(connection);

		if (TEMP_FAILURE_RETRY(poll(&ready, 1, PATIENCE_MS)) > 0)
			return true;
		if (peer_cpu_ms(connection) < before_ms + busy_ms)
			return false;
	}
}

enum answer client_await(int connection, char *text, size_t capacity)
{
	char answer[ANSWER_BYTES] = {ANSWER_HEARTBEAT};

	while (answer[0] == ANSWER_HEARTBEAT) {
		ssize_t bytes =
			await_word(connection) ? read(connection, answer, sizeof(answer) - 1) : -1;

		if (bytes <= 0)
			bytes = snprintf(answer, sizeof(answer), "%c%s", ANSWER_FAILED,
					 "the sampler does not answer; the profile is its last "
					 "checkpoint, if any");
		answer[bytes] = '\0';
	}
	close(connection);
	snprintf(text, capacity, "%s", answer + 1);
	return answer[0];
}
