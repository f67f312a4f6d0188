/* What the library and the sampler know of the kernel's CPU-time timers. */
#ifndef QPROF_CONTRACT_CPU_TIMERS_H
#define QPROF_CONTRACT_CPU_TIMERS_H

#include <stdbool.h>
#include <string.h>

/* The first release that fires them as a thread returns to user mode, and not from the tick. */
#if defined(__x86_64__)
#define DEFERRED_TIMERS_RELEASE "5.10"
#else
#define DEFERRED_TIMERS_RELEASE "5.16"
#endif

/* Whether they can interrupt a system call, on the kernel whose release uname() gave. */
static inline bool cpu_timers_interrupt_calls(const char *release)
{
	return strverscmp(release, DEFERRED_TIMERS_RELEASE) < 0;
}

#endif
