/* Reads and carries out one client's message. */
#ifndef QPROF_SERVE_REQUESTS_H
#define QPROF_SERVE_REQUESTS_H

#include "dedicated/serve/server.h"

void requests_accept(struct server *server);

/* Returns false if the client has yet to speak. Otherwise the connection has been dealt with. */
bool request_serve(struct server *server, int connection);

void request_set_stopped(struct server *server, bool stopped);

#endif
