/* Stands in for the program: passes on the signals that it did not get, and stops when it does. */
#ifndef QPROF_CLI_RELAY_H
#define QPROF_CLI_RELAY_H

#include "dedicated/cli/witness.h"
#include "lib/common/memory.h"

#include <stdint.h>

struct arrival {
	struct signalfd_siginfo info;
	uint64_t due_ns;
};

typedef VECTOR(struct arrival) arrival_list;

struct relay {
	sigset_t inherited_mask;
	struct sigaction inherited_on_child;
	pid_t program;
	int signals_fd;
	int stop_signal; /* that has stopped the program but not yet this process, or 0 */
	struct witness witness;
	arrival_list held; /* got by this process, and not yet by the witness */
	arrival_list seen; /* the other way round */
};

/* Before the program's process is made. Restoring gives back what this process inherited. */
void relay_block_signals(struct relay *relay);
void relay_restore_signals(const struct relay *relay);

/* `typed` is as in struct launch_order. */
void relay_begin(struct relay *relay, pid_t program, const char *typed);

/* Returns true, with its wait status, once the program has ended; or false by `until_ns`, if not 0.
 */
bool relay_wait(struct relay *relay, uint64_t until_ns, int *status);
void relay_end(struct relay *relay);

#endif
