/* Keeps the library within what the program forbids itself with seccomp or PR_SET_TSC. */
#ifndef QPROF_RUNTIME_SANDBOX_H
#define QPROF_RUNTIME_SANDBOX_H

#include "lib/runtime/base.h"

#include <linux/filter.h>

#pragma GCC visibility push(hidden)

struct filter;

/* Before the program installs one. The result is for sandbox_cancel(), and may be NULL. */
struct filter *sandbox_prepare(const struct sock_fprog *program);
struct filter *sandbox_prepare_strict(void);

/* The kernel has refused it. */
void sandbox_cancel(struct filter *filter);

/* Before the calling thread loses the time-stamp counter, on which now_ns() would fault. */
void sandbox_lose_clock(void);

/* now_ns(), for code that such a thread still runs. */
uint64_t sandbox_now_ns(void);

#pragma GCC visibility pop
#endif
