/* Runs a seccomp filter as the kernel would. */
#ifndef QPROF_RUNTIME_SECCOMP_FILTER_H
#define QPROF_RUNTIME_SECCOMP_FILTER_H

#include "lib/runtime/base.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#pragma GCC visibility push(hidden)

/* Returns its verdict on the call. A faulty filter kills. */
uint32_t seccomp_filter_run(const struct sock_filter *code, size_t length, long number,
			    const uint64_t arguments[6]);

#pragma GCC visibility pop
#endif
