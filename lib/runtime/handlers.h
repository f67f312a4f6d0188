/* Stands between the kernel and those handlers of the program's that ask for an alternate stack. */
#ifndef QPROF_RUNTIME_HANDLERS_H
#define QPROF_RUNTIME_HANDLERS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))
#define MAX_HANDLERS 1024
#define HANDLER_ENTRY_BYTES 16

typedef void signal_handler(int signal, siginfo_t *info, void *context);

struct kernel_sigaction {
	signal_handler *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static inline bool kernel_sigaction(int signal, const struct kernel_sigaction *wanted,
				    struct kernel_sigaction *old)
{
	return raw_syscall(SYS_rt_sigaction, signal, wanted, old, sizeof(old->mask)) == 0;
}

static inline bool is_function(signal_handler *handler)
{
	return (void *)handler != (void *)SIG_DFL && (void *)handler != (void *)SIG_IGN;
}

/* As the program asked for it. Never changed, so the kernel's entry alone says which one holds. */
struct handler {
	signal_handler *function; /* set last */
	uint64_t mask;
	uint32_t flags;
};

extern struct handler handlers[MAX_HANDLERS];

/* What the kernel is given for each of them: see delivery.c. */
extern const char handler_entries[MAX_HANDLERS][HANDLER_ENTRY_BYTES];

/* Go asks the kernel itself for a thread's alternate stack, and aborts if run on any other. */
extern bool has_go_runtime;
bool handler_is_like_gos(const struct handler *handler);

/* Both take in the handlers that are installed already. */
void handlers_intercept(void);
void handlers_restore(void);

/* After a bare system call has set or read a signal's action. */
void handlers_note_call(int signal, bool was_set, struct kernel_sigaction *old);

#pragma GCC visibility pop
#endif
