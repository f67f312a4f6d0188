#include "lib/runtime/handlers.h"

#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/real.h"

#define KERNEL_SIGNALS 64
#define KEPT_FLAGS (SA_SIGINFO | SA_NODEFER | SA_RESTART)
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define LIBC_SIGNALS (SIGNAL_BIT(GLIBC_SETXID_SIGNAL - 1) | SIGNAL_BIT(GLIBC_SETXID_SIGNAL))

struct handler handlers[MAX_HANDLERS];
bool has_go_runtime;

static uint32_t handler_count;
static bool is_intercepting;
static bool libc_is_next;
/* For SA_RESETHAND, which removes the entry and leaves the mask and flags that went with it. */
static const struct handler *latest[KERNEL_SIGNALS + 1];

DECLARE_REAL(sigaction);

/* Stripped Go code has no other mark. A handler that only looks like it loses next to nothing. */
bool handler_is_like_gos(const struct handler *handler)
{
	return handler->flags == (SA_SIGINFO | SA_RESTART) &&
	       (handler->mask | UNBLOCKABLE | LIBC_SIGNALS) == EVERY_SIGNAL;
}

static const struct handler *handler_of_entry(const void *entry)
{
	uint64_t index = ((uint64_t)entry - (uint64_t)handler_entries) / HANDLER_ENTRY_BYTES;

	return index < MAX_HANDLERS ? &handlers[index] : NULL;
}

static const struct handler *intern(struct handler wanted)
{
	uint32_t count = LOAD(handler_count);

	for (uint32_t i = 0; i < count && i < MAX_HANDLERS; i++) {
		/* Acquire: see the release below. */
		if (LOAD_ACQUIRE(handlers[i].function) == wanted.function &&
		    handlers[i].mask == wanted.mask && handlers[i].flags == wanted.flags)
			return &handlers[i];
	}
	/* Relaxed: it only hands out places. */
	if (count < MAX_HANDLERS)
		count = __atomic_fetch_add(&handler_count, 1, __ATOMIC_RELAXED);
	if (count >= MAX_HANDLERS)
		return NULL;
	handlers[count].mask = wanted.mask;
	handlers[count].flags = wanted.flags;
	/* Release: the search above takes one with a function to be whole. */
	STORE_RELEASE(handlers[count].function, wanted.function);
	return &handlers[count];
}

/* Returns whether it changed the action. */
static bool disguise(int signal, struct kernel_sigaction *action)
{
	if (!LOAD(is_intercepting) || !(action->flags & SA_ONSTACK) ||
	    !is_function(action->handler) || handler_of_entry(action->handler) || signal < 1 ||
	    signal > KERNEL_SIGNALS || SIGNAL_BIT(signal) & LIBC_SIGNALS)
		return false;

	const struct handler *handler = intern((struct handler){
		action->handler, action->mask & ~UNBLOCKABLE, action->flags & KEPT_FLAGS});

	if (!handler)
		return false;
	/* Go takes this signal even when it is only a library. */
	if (signal == SIGPIPE && handler_is_like_gos(handler))
		STORE(has_go_runtime, true);
	if (action->flags & SA_RESETHAND)
		STORE(latest[signal], handler);
	action->handler = (signal_handler *)handler_entries[handler - handlers];
	action->flags |= SA_SIGINFO;
	action->mask = EVERY_SIGNAL;
	return true;
}

/* Returns whether it changed the action. `spent` is what latest[] had for its signal. */
static bool reveal(struct kernel_sigaction *action, const struct handler *spent)
{
	const struct handler *handler = handler_of_entry(action->handler);

	if (handler)
		action->handler = handler->function;
	else if (!action->handler && action->flags & SA_RESETHAND &&
		 (action->mask | UNBLOCKABLE) == EVERY_SIGNAL)
		handler = spent;
	if (!handler)
		return false;
	action->flags = (action->flags & ~SA_SIGINFO) | (handler->flags & SA_SIGINFO);
	action->mask = handler->mask;
	return true;
}

static const struct handler *latest_of(int signal)
{
	return signal > 0 && signal <= KERNEL_SIGNALS ? LOAD(latest[signal]) : NULL;
}

static void disguise_installed(int signal)
{
	struct kernel_sigaction action = {0};

	if (LOAD(is_intercepting) && kernel_sigaction(signal, NULL, &action) &&
	    disguise(signal, &action))
		kernel_sigaction(signal, &action, NULL);
}

static void reveal_installed(int signal)
{
	struct kernel_sigaction action = {0};

	if (LOAD(handler_count) && kernel_sigaction(signal, NULL, &action) &&
	    reveal(&action, latest_of(signal)))
		kernel_sigaction(signal, &action, NULL);
}

void handlers_intercept(void)
{
	libc_is_next = real_is_libc(REAL(sigaction));
	STORE(is_intercepting, true);
	for (int signal = 1; signal <= KERNEL_SIGNALS; signal++)
		disguise_installed(signal);
}

void handlers_restore(void)
{
	STORE(is_intercepting, false);
	for (int signal = 1; signal <= KERNEL_SIGNALS; signal++)
		reveal_installed(signal);
}

void handlers_note_call(int signal, bool was_set, struct kernel_sigaction *old)
{
	if (old)
		reveal(old, latest_of(signal));
	if (was_set)
		disguise_installed(signal);
}

static struct kernel_sigaction from_libc(const struct sigaction *action)
{
	return (struct kernel_sigaction){action->sa_sigaction, (unsigned)action->sa_flags, NULL,
					 first_signals(&action->sa_mask)};
}

static void to_libc(struct sigaction *to, const struct kernel_sigaction *from)
{
	to->sa_sigaction = from->handler;
	to->sa_flags = (int)from->flags;
	__builtin_memcpy(&to->sa_mask, &from->mask, sizeof(from->mask));
}

/* A sanitizer that comes next installs a handler of its own, and expects to find that again. */
static int call_other_wrapper(int signal, const struct sigaction *wanted, struct sigaction *old)
{
	if (old)
		reveal_installed(signal);

	int result = REAL(sigaction)(signal, wanted, old);

	disguise_installed(signal);
	return result;
}

EXPORT int sigaction(int signal, const struct sigaction *wanted, struct sigaction *old)
{
	if (!libc_is_next)
		return call_other_wrapper(signal, wanted, old);

	const struct handler *spent = latest_of(signal);
	struct kernel_sigaction action = wanted ? from_libc(wanted) : (struct kernel_sigaction){0};
	struct sigaction disguised;

	if (wanted && disguise(signal, &action)) {
		disguised = *wanted;
		to_libc(&disguised, &action);
		wanted = &disguised;
	}

	int result = REAL(sigaction)(signal, wanted, old);

	if (result == 0 && old) {
		action = from_libc(old);
		if (reveal(&action, spent))
			to_libc(old, &action);
	}
	return result;
}

/* These never ask for an alternate stack, but return a handler that may have. */
#define WRAP_SIGNAL(name)                                                                          \
	EXPORT sighandler_t wrap_##name(int number, sighandler_t wanted) __asm__(#name);           \
	DECLARE_REAL_AS(wrap_##name, name);                                                        \
	sighandler_t wrap_##name(int number, sighandler_t wanted)                                  \
	{                                                                                          \
		if (!libc_is_next)                                                                 \
			reveal_installed(number);                                                  \
                                                                                                   \
		sighandler_t old = REAL(wrap_##name)(number, wanted);                              \
		const struct handler *handler = handler_of_entry(old);                             \
                                                                                                   \
		if (!libc_is_next)                                                                 \
			disguise_installed(number);                                                \
		return handler ? (sighandler_t)(void *)handler->function : old;                    \
	}

WRAP_SIGNAL(signal)
WRAP_SIGNAL(bsd_signal)
WRAP_SIGNAL(ssignal)
WRAP_SIGNAL(sysv_signal)
WRAP_SIGNAL(__sysv_signal)
WRAP_SIGNAL(sigset)
