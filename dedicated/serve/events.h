/* What the server's loop waits for: descriptors and moments. */
#ifndef QPROF_SERVE_EVENTS_H
#define QPROF_SERVE_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

enum event_source {
	SOURCE_LISTENER,
	SOURCE_CONNECTION,
	SOURCE_PROCESS,
	SOURCE_SIGNALS,
	SOURCE_WRITER,
};

/* An epoll event's data holds the source and this number: a descriptor, or a pid. */
void events_add(int events_fd, int fd, enum event_source source, int number);
void events_remove(int events_fd, int fd);

/* A moment of 0 is never. One that is due becomes 0. */
bool is_due(uint64_t *moment_ns, uint64_t time_ns);

/* A timeout for poll() that does not end early. */
int milliseconds_until(uint64_t moment_ns, uint64_t time_ns);

#endif
