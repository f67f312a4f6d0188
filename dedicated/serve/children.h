/* Finds the children of processes that have not loaded libqprof, since those do not register. */
#ifndef QPROF_SERVE_CHILDREN_H
#define QPROF_SERVE_CHILDREN_H

#include "dedicated/serve/watch.h"

struct child_search {
	uint64_t look_ns; /* 0 while every process has libqprof */
	uint64_t quiet_since_ns;
	long last_pid; /* that the kernel had given out at the last search */
};

void children_follow(struct child_search *search, struct watch *watch, uint64_t time_ns);

#endif
