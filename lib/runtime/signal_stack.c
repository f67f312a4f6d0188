/*
 * A signal's frame takes up to 12 KB, which a coroutine or a small thread may not have left. So
 * each sampled thread has an alternate stack: the program's if that is safe, else the library's.
 * The program is never shown the library's, or it might do without its own, or unmap it.
 */
#include "lib/runtime/signal_stack.h"

#include "lib/runtime/real.h"

/* The program's own SA_ONSTACK handlers run on it too. */
#define SIGNAL_STACK_BYTES (128U << 10)
/* Room for a handler of the program's and the timer's signal on top of it. */
#define ROOMY_BYTES (16U << 10)

DECLARE_REAL(sigaltstack);

/* One that is a local variable may be left installed after its function has returned. */
static bool is_safe(const struct thread *self, const stack_t *stack)
{
	if (stack->ss_flags & SS_DISABLE)
		return false;
	return stack->ss_size > SIGNAL_STACK_BYTES ||
	       (stack->ss_size >= ROOMY_BYTES && !thread_owns_stack(self, (uint64_t)stack->ss_sp));
}

static bool is_ours(const struct thread *self, const stack_t *stack)
{
	return stack->ss_sp && stack->ss_sp == self->signal_stack;
}

bool signal_stack_provide(struct thread *self)
{
	stack_t installed = {0};

	if (raw_syscall(SYS_sigaltstack, NULL, &installed) != 0)
		return false;
	if (is_ours(self, &installed) || is_safe(self, &installed))
		return true;

	stack_t ours = {memory_map_once(&self->signal_stack, SIGNAL_STACK_BYTES),
			installed.ss_flags & ~(SS_DISABLE | SS_ONSTACK), SIGNAL_STACK_BYTES};

	self->replaced_signal_stack = installed;
	return ours.ss_sp && raw_syscall(SYS_sigaltstack, &ours, NULL) == 0;
}

void signal_stack_withdraw(struct thread *self)
{
	stack_t installed = {0};

	if (self->signal_stack && raw_syscall(SYS_sigaltstack, NULL, &installed) == 0 &&
	    is_ours(self, &installed))
		raw_syscall(SYS_sigaltstack, &self->replaced_signal_stack, NULL);
}

static void hide_ours(const struct thread *self, stack_t *reported)
{
	int in_use = reported->ss_flags & SS_ONSTACK;

	*reported = self->replaced_signal_stack;
	if (!(reported->ss_flags & SS_DISABLE))
		reported->ss_flags |= in_use;
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
	struct thread *self = local.thread;

	if (!self->timer)
		return REAL(sigaltstack)(wanted, old);

	uint64_t mask = swap_signal_mask(EVERY_SIGNAL);
	int result = REAL(sigaltstack)(wanted, old);

	if (result == 0 && old && is_ours(self, old))
		hide_ours(self, old);
	if (result == 0 && wanted)
		signal_stack_provide(self);
	swap_signal_mask(mask);
	return result;
}
