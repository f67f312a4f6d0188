/* What the library may have to drop, each with its code in the profile and its words. */
#ifndef QPROF_CONTRACT_LOSSES_H
#define QPROF_CONTRACT_LOSSES_H

#include "lib/contract/profile.h"

#define RUNTIME_LOSSES(X)                                                                          \
	X(LOSS_THREADS, "threads", "threads got no slot, so their calls and waits are missing")    \
	X(LOSS_COUNTS, "counts", "calls or waits went uncounted because a table was full")         \
	X(LOSS_CATALOG, "classes", "objects or stacks were merged because the catalog was full")   \
	X(LOSS_ADDRESSES, "addresses",                                                             \
	  "objects dropped out of the address cache, and are named by their next use")             \
	X(LOSS_INSTANCES, "instances", "waits are counted for their class but not their instance") \
	X(LOSS_HELD, "held", "locks were held beyond 16 at once, and are missing from stacks")     \
	X(LOSS_DEPTH, "depth", "calls were too deep for the shadow stack")                         \
	X(LOSS_TIMERS, "timers",                                                                   \
	  "threads have no native stacks while they run, because the limit on pending signals "    \
	  "(ulimit -i) or on memory left no room for their timers")                                \
	X(LOSS_SIGNAL, "own_signal",                                                               \
	  "threads have no native stacks while they run, because the program uses signal 33")      \
	X(LOSS_RUNTIME, "own_runtime",                                                             \
	  "processes have no native stacks while they run, because they start without the C "      \
	  "library, as Go's do, and a signal could crash them")                                    \
	X(LOSS_TICKLESS, "tickless",                                                               \
	  "threads have no native stacks while they run, because with nohz_full the timers of a "  \
	  "kernel this old would interrupt their system calls")                                    \
	X(LOSS_SANDBOX, "sandbox",                                                                 \
	  "times, the program's sandbox (seccomp, PR_SET_TSC) kept qprof from a system call or "   \
	  "the clock, so stacks, counts, threads or processes may be missing")                     \
	X(LOSS_CHILDREN, "children",                                                               \
	  "forked processes could not reach the sampler, and are missing")                         \
	X(LOSS_MODULES, "libraries", "libraries could not be followed as they were loaded")        \
	X(LOSS_MPI, "mpi_calls",                                                                   \
	  "references to MPI could not be wrapped, so their waits are missing")                    \
	X(LOSS_BODIES, "openmp_bodies", "OpenMP tasks or regions ran unseen")

enum runtime_loss {
	RUNTIME_LOSSES(PROFILE_ENUMERATOR) LOSS_COUNT
};

#endif
