/* What the server waits on, and the deaths of processes. */
#ifndef QPROF_SERVE_WATCH_H
#define QPROF_SERVE_WATCH_H

#include "dedicated/serve/server.h"

enum source {
	SOURCE_LISTENER,
	SOURCE_CONNECTION,
	SOURCE_PROCESS,

	SOURCE_SIGNALS,
	SOURCE_WRITER,
};

/* An epoll event's data holds the source and this number: a descriptor, or a pid. */
void watch_fd(struct server *server, int fd, enum source source, int number);

/* Does nothing if the process is watched already. */
void watch_process(struct server *server, pid_t pid);
void watch_note_death(struct server *server, pid_t pid);

/* How the program ended: a wait status, or UNKNOWN_EXIT_CODE. */
void watch_note_status(struct server *server, int wait_status);

/* Looks at the processes that have no pidfd. */
void watch_poll(struct server *server);

#endif
