/* Serves one session: registrations, deaths, commands and checkpoints. */
#ifndef QPROF_SERVE_SERVER_H
#define QPROF_SERVE_SERVER_H

#include "dedicated/sample/samplers.h"
#include "dedicated/serve/requests.h"

/* What is made ready before the program starts. */
struct server {
	struct settings settings;
	struct launch launch; /* under the recording's lock, if that is live */
	struct placement placement;
	struct output output;
	struct recording recording;
	struct requests requests;
	VECTOR(int) dedicated_cpus;
};

/* Returns at the end of the run: false if its last profile could not be written. */
bool server_run(struct server *server, pid_t program, pid_t launcher);

#endif
