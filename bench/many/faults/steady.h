/*
 * Emulated CPUs change speed with the host's load, by more than the errors to be measured. So work
 * here takes a fixed time on the thread's CPU clock, and not a fixed number of rounds.
 */
#ifndef QPROF_BENCH_STEADY_H
#define QPROF_BENCH_STEADY_H

#include "bench/faults/fault.h"

#define WORK(microseconds)                                                                         \
	for (double end_s_ = clock_s(CLOCK_THREAD_CPUTIME_ID) + 1e-6 * (microseconds);             \
	     clock_s(CLOCK_THREAD_CPUTIME_ID) < end_s_;)                                           \
	COMPUTE(50)

#endif
