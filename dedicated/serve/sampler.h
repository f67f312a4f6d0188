/* The sampler process, from its start to its end. */
#ifndef QPROF_SERVE_SAMPLER_H
#define QPROF_SERVE_SAMPLER_H

#include "dedicated/serve/target.h"

struct sampler_order {
	pid_t launcher; /* qprof record, or 0 for a linked program */
	pid_t program;
	char **command;
	int scale;
	int greeting_fd;
};

/* Greets once it is ready, and returns when the last profiled process has ended. */
int sampler_main(const struct sampler_order *order);

/* Records a running process from this one, until the time is up, a signal comes or it ends. */
int sampler_attach(const struct target *target);

/* Readies a server that writes no file: the caller runs it, and reads its recording meanwhile. */
struct server;
bool sampler_prepare_live(struct server *server, const struct target *target);

#endif
