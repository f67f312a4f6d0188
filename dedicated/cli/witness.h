/*
 * Nothing in a signal says whether it was sent to one process or to many. So an idle child stands
 * beside the program: a signal that reaches it too was sent to the group or to every process.
 */
#ifndef QPROF_CLI_WITNESS_H
#define QPROF_CLI_WITNESS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

struct witness {
	pid_t pid;     /* or 0 once it has been reaped */
	int fd;        /* readable when it has seen a signal; -1 once it is gone */
	int questions; /* that it has yet to answer */
};

/* `signals` must be blocked. `typed` is as in struct launch_order. */
void witness_start(struct witness *witness, pid_t program, const sigset_t *signals,
		   const char *typed);
void witness_end(struct witness *witness);

/* Makes witness_read() wait for every signal that it has got so far. */
void witness_ask(struct witness *witness);

/* Returns false if it has reported no more signals. */
bool witness_read(struct witness *witness, struct signalfd_siginfo *seen);

/* While this is on, it sends SIGCONT to this process whenever the program is not stopped. */
void witness_set_waking(const struct witness *witness, bool is_on);
bool witness_can_wake(const struct witness *witness, pid_t program);

#endif
