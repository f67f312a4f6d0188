/* Pops the shadow stack when longjmp skips the exit hooks, and ends a wait that it leaves. */
#undef _FORTIFY_SOURCE /* it would rename the functions defined here */

#include "lib/runtime/coroutines.h"
#include "lib/runtime/real.h"
#include "lib/runtime/signal_stack.h"
#include "lib/runtime/transition.h"

#include <setjmp.h>

EXPORT _Noreturn void checked_longjmp(jmp_buf target, int value) __asm__("__longjmp_chk");

DECLARE_REAL(longjmp);
DECLARE_REAL(_longjmp);
DECLARE_REAL(siglongjmp);
DECLARE_REAL_AS(checked_longjmp, __longjmp_chk);

/* The saved stack pointer, still XORed with glibc's secret. */
static uint64_t masked_sp(const struct __jmp_buf_tag *buffer)
{
#if defined(__x86_64__)
	uint64_t word = buffer->__jmpbuf[6];

	return word >> 17 | word << 47;
#else
	return buffer->__jmpbuf[13];
#endif
}

static NOINLINE uint64_t sp_of_caller(void)
{
	/* Keeps the compiler from treating the result as a constant that it may move. */
	SIGNAL_FENCE();
	return CALLER_SP;
}

static NOINLINE uint64_t target_sp(const struct __jmp_buf_tag *target)
{
	jmp_buf known;

	_setjmp(known);
	return masked_sp(target) ^ masked_sp(known) ^ sp_of_caller();
}

/* A signal handler may jump out of a wait, as programs do to put a time limit on one. */
static void end_skipped_wait(struct thread *self, uint64_t sp)
{
	const struct transition *wait = self->current;

	if (wait->object_class && !self->in_outer_wait && wait->stack_bytes &&
	    sp >= self->stack_high - wait->stack_bytes)
		transition_to_work(self, now_ns(), wait->site, TRANSITION_TIMED_OUT);
}

/* It may also jump out of a change to the held locks, and an empty entry would end the list. */
static void trim_held(void)
{
	while (local.held_end > local.slot->held && !local.held_end[-1].address)
		local.held_end--;
}

static void pop_skipped_frames(const struct __jmp_buf_tag *target)
{
	struct thread *self = local.thread;

	if (self == &detached)
		return;
	trim_held();
	if (local.top == self->base && !self->current->object_class)
		return;
	stack_anchor(self);

	uint64_t sp = target_sp(target);

	if (local.top > self->base) {
		KEEP_ERRNO;

		coroutines_follow(self, &(struct position){.sp = sp, .caller_sp = sp});
	}

	struct shadow_frame *floor = stack_floor(self);
	struct shadow_frame *top = local.top;

	while (top > floor && top->sp < sp)
		top--;
	/* A function that calls setjmp is never inlined, so it is the first with its frame. */
	while (top > floor + 1 && top[-1].sp == top->sp && top[-1].function != FUNCTION_OVERFLOW)
		top--;
	stack_pop_to(top);
	if (thread_owns_stack(self, sp))
		end_skipped_wait(self, sp);
}

EXPORT void longjmp(jmp_buf target, int value)
{
	pop_skipped_frames(target);
	REAL(longjmp)(target, value);
	__builtin_unreachable();
}

EXPORT void _longjmp(jmp_buf target, int value)
{
	pop_skipped_frames(target);
	REAL(_longjmp)(target, value);
	__builtin_unreachable();
}

EXPORT void siglongjmp(sigjmp_buf target, int value)
{
	pop_skipped_frames(target);
	REAL(siglongjmp)(target, value);
	__builtin_unreachable();
}

void checked_longjmp(jmp_buf target, int value)
{
	pop_skipped_frames(target);
	/* The check lets a handler jump from an alternate stack, but only the kernel's. */
	if (signal_stack_programs_is_in_use())
		REAL(siglongjmp)(target, value);
	REAL(checked_longjmp)(target, value);
	__builtin_unreachable();
}
