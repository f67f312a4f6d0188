/*
 * A signal's frame takes up to 12 KB. A coroutine or a small thread may not have that left, and the
 * program's alternate stack may be too small, or long gone. So the kernel has the library's stack,
 * the program is shown its own, and delivery.c moves the program's signals there.
 */
#include "lib/runtime/signal_stack.h"

#include "lib/runtime/real.h"

__thread struct signal_stack *signal_stack;

DECLARE_REAL(sigaltstack);

static bool is_installed(const struct signal_stack *ours)
{
	stack_t installed = {0};

	return ours && raw_syscall(SYS_sigaltstack, NULL, &installed) == 0 &&
	       installed.ss_sp == ours->bytes;
}

static bool install(struct signal_stack *ours)
{
	return raw_syscall(SYS_sigaltstack, &((stack_t){ours->bytes, 0, SIGNAL_STACK_BYTES}),
			   &ours->programs) == 0;
}

bool signal_stack_provide(struct thread *self)
{
	struct signal_stack *ours = memory_map_once(&self->signal_stack, sizeof(*ours));

	/* A forked child has it already. */
	if (signal_stack && is_installed(ours))
		return true;
	signal_stack = ours;
	return ours && install(ours);
}

void signal_stack_withdraw(void)
{
	if (is_installed(signal_stack))
		raw_syscall(SYS_sigaltstack, &signal_stack->programs, NULL);
	signal_stack = NULL;
}

/* While a handler runs, the kernel could not be given the two stacks in turn. */
static int answer_in_handler(const struct signal_stack *ours, const stack_t *wanted, stack_t *old)
{
	if (wanted) {
		errno = EPERM;
		return -1;
	}
	if (old) {
		*old = ours->programs;
		old->ss_flags |= old->ss_size ? SS_ONSTACK : 0;
	}
	return 0;
}

static int swap_in_kernel(struct signal_stack *ours, const stack_t *wanted, stack_t *old)
{
	/* A vfork child has a setting of its own, but shares this memory. */
	long tid = raw_syscall(SYS_gettid);
	bool is_borrowed = local.thread != &detached && tid > 0 && local.thread->tid != tid;
	uint64_t mask = swap_signal_mask(EVERY_SIGNAL);

	if (is_installed(ours))
		raw_syscall(SYS_sigaltstack, &ours->programs, NULL);

	int result = REAL(sigaltstack)(wanted, old);

	if (!is_borrowed)
		install(ours);
	swap_signal_mask(mask);
	return result;
}

int signal_stack_swap(const stack_t *wanted, stack_t *old)
{
	struct signal_stack *ours = signal_stack;

	if (!ours || (!wanted && !is_installed(ours)))
		return REAL(sigaltstack)(wanted, old);
	if (signal_stack_programs_is_in_use() ||
	    signal_stack_holds(ours, (uint64_t)__builtin_frame_address(0)))
		return answer_in_handler(ours, wanted, old);
	return swap_in_kernel(ours, wanted, old);
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
	return signal_stack_swap(wanted, old);
}
