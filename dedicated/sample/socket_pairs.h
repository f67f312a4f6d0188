/* Asks the kernel which local socket is connected to which. Sockets go by their inode numbers. */
#ifndef QPROF_SAMPLE_SOCKET_PAIRS_H
#define QPROF_SAMPLE_SOCKET_PAIRS_H

#include "lib/common/intern.h"

#include <sys/types.h>

enum socket_side {
	SIDE_UNKNOWN,
	SIDE_CLIENT,  /* it connected to a listener */
	SIDE_SERVER,  /* it listens, or was accepted */
	SIDE_NEITHER, /* of socketpair(), or of another protocol */
};

struct socket_pair {
	enum socket_side side;
	uint64_t peer;     /* or 0 */
	uint64_t retry_ns; /* when to ask again, since it may yet be connected or accepted */
	uint64_t delay_ns;
};

/* The peer that `pairs`, a table of struct socket_pair, has for a socket; and whether to ask. */
uint64_t socket_pairs_find(const struct intern *pairs, uint64_t inode, uint64_t time_ns,
			   bool *should_ask);

enum socket_side socket_pairs_side(const struct intern *pairs, uint64_t inode);

/* Adds what the kernel says of a process's socket, and perhaps of others. */
void socket_pairs_ask(struct intern *pairs, pid_t pid, int fd, uint64_t inode, uint64_t time_ns);

#endif
