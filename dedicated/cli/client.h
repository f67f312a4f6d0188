/* Talks to a sampler from another qprof command. */
#ifndef QPROF_CLI_CLIENT_H
#define QPROF_CLI_CLIENT_H

#include "lib/contract/session.h"

/* A connection that has carried this message, or -1 with errno set. */
int client_send(const char *session, enum message_type type, int value);

/* Waits as long as the sampler is alive, and closes the connection. `text` gets its words. */
enum answer client_await(int connection, char *text, size_t capacity);

#endif
