/* A client of a service outside the launch, which replies after as many milliseconds as it is
 * asked. */
#ifndef QPROF_BENCH_CLIENT_H
#define QPROF_BENCH_CLIENT_H

#include "bench/faults/fault.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* SERVICE is a port on this host, or the abstract name of a Unix socket. */
SUPPORT int connect_to_service(void)
{
	const char *service = getenv("SERVICE") ?: "";
	struct sockaddr_in port = {AF_INET, htons((uint16_t)strtol(service, NULL, 10)),
				   .sin_addr = {htonl(INADDR_LOOPBACK)}};
	struct sockaddr_un name = {.sun_family = AF_UNIX};
	int fd = socket(port.sin_port ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "%s", service);

	if (port.sin_port
		    ? connect(fd, (struct sockaddr *)&port, sizeof(port))
		    : connect(fd, (struct sockaddr *)&name, sizeof(name.sun_family) + 1 + length))
		err(EXIT_FAILURE, "cannot connect to %s", service);
	return fd;
}

SUPPORT void send_request(int fd, char delay_ms)
{
	if (write(fd, fixed ? "" : &delay_ms, 1) != 1)
		err(EXIT_FAILURE, "write");
}

/* A macro, so that the wait is the caller's own. */
#define READ_REPLY(fd) (read(fd, &(char){0}, 1) == 1 ? (void)0 : err(EXIT_FAILURE, "read"))

#endif
