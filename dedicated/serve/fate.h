/* How a process ended, when the sampler is not its parent and it sent no word. */
#ifndef QPROF_SERVE_FATE_H
#define QPROF_SERVE_FATE_H

#include <sys/types.h>

/* Its wait status, or -1. Before Linux 6.15 that is known only until its parent reaps it. */
int fate_of(pid_t pid, int pidfd);

#endif
