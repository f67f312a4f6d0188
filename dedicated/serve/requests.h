/* Reads and carries out clients' messages. */
#ifndef QPROF_SERVE_REQUESTS_H
#define QPROF_SERVE_REQUESTS_H

#include "dedicated/serve/saving.h"
#include "dedicated/serve/schedule.h"
#include "dedicated/serve/watch.h"

struct requests {
	char secret[SESSION_SECRET_CHARS + 1];
	int listener_fd;
	int events_fd;
	VECTOR(int) silent;    /* connections that have yet to speak, oldest first */
	uint64_t connected_ns; /* when the last of those came */
	struct watch *watch;
	struct schedule *schedule;
	struct saving *saving;
};

/* Fills in the text of the session. Returns false with errno set. */
bool requests_listen(struct requests *requests, pid_t owner, char *session);
void requests_begin(struct requests *requests, int events_fd, struct watch *watch,
		    struct schedule *schedule, struct saving *saving);

void requests_accept(struct requests *requests);

/* Serves the connections that were silent at first, and have since spoken. */
void requests_read(struct requests *requests);

/* Whether a client has just connected, and has yet to speak. */
bool requests_are_expected(const struct requests *requests);

/* Lets `qprof stop PID` take the caller's pid, until the one byte that it returns is unmapped. */
void *requests_advertise(const char *session);

#endif
