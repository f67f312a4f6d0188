/* The calls through syscall() and prctl() that touch something which the library has taken. */
#ifndef QPROF_RUNTIME_SYSTEM_CALLS_H
#define QPROF_RUNTIME_SYSTEM_CALLS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

bool system_call_concerns_library(int number);

/* Stands in for syscall(). */
long system_call_make(long number, long first, long second, long third, long fourth, long fifth);

#pragma GCC visibility pop
#endif
