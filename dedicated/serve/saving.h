/* Writes checkpoints and the last profile in the background, and answers those who wait for them.
 */
#ifndef QPROF_SERVE_SAVING_H
#define QPROF_SERVE_SAVING_H

#include "dedicated/serve/server.h"

/* Asks for a write that begins after now. `fd` is a client to answer then, or -1. */
void saving_request(struct server *server, int fd, bool is_launcher);

/* Begins a write if one is wanted and none is under way. `is_final` once all processes have ended.
 */
void saving_advance(struct server *server, bool is_final);

/* The writer has signalled that it is done. */
void saving_finish(struct server *server);

void saving_send_heartbeats(const struct server *server);

/* Sends an answer and closes the connection. */
void answer_client(int fd, enum answer answer, const char *text);

#endif
