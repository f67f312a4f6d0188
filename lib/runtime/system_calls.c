#include "lib/runtime/system_calls.h"

#include "lib/runtime/capture.h"
#include "lib/runtime/real.h"
#include "lib/runtime/sandbox.h"
#include "lib/runtime/session.h"
#include "lib/runtime/signal_stack.h"
#include "lib/runtime/timers.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

EXPORT int wrap_prctl(int option, long second, long third, long fourth,
		      long fifth) __asm__("prctl");

DECLARE_REAL(syscall);
DECLARE_REAL(prctl);

bool system_call_concerns_library(int number)
{
	switch (number) {
	case SYS_rt_sigaction:
	case SYS_sigaltstack:
	case SYS_timer_create:
	case SYS_rt_sigqueueinfo:
	case SYS_rt_tgsigqueueinfo:
	case SYS_setrlimit:
	case SYS_prlimit64:
	case SYS_rt_sigtimedwait:
	case SYS_signalfd4:
	case SYS_prctl:
	case SYS_seccomp:
		return true;
	default:
		return false;
	}
}

static long swap_action(int signal, const void *wanted, void *old, long mask_bytes)
{
	if (mask_bytes == sizeof(uint64_t) && capture_swap_action(signal, wanted, old))
		return 0;

	long result = REAL(syscall)(SYS_rt_sigaction, signal, wanted, old, mask_bytes);

	if (result == 0)
		handlers_note_call(signal, wanted, old);
	return result;
}

static struct filter *prepare_for_prctl(int option, long second, long third)
{
	if (option == PR_SET_PTRACER)
		session_note_ptracer();
	if (option == PR_SET_TSC && second == PR_TSC_SIGSEGV)
		sandbox_lose_clock();
	if (option == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT)
		return sandbox_prepare_strict();
	if (option == PR_SET_SECCOMP && second == SECCOMP_MODE_FILTER)
		return sandbox_prepare((void *)third);
	return NULL;
}

int wrap_prctl(int option, long second, long third, long fourth, long fifth)
{
	struct filter *filter = prepare_for_prctl(option, second, third);
	int result = REAL(prctl)(option, second, third, fourth, fifth);

	if (result < 0)
		sandbox_cancel(filter);
	return result;
}

static long call_seccomp(unsigned operation, unsigned flags, const void *program)
{
	struct filter *filter = NULL;

	/* Programs probe for the call by giving it flags that this mode does not take. */
	if (operation == SECCOMP_SET_MODE_STRICT && !flags && !program)
		filter = sandbox_prepare_strict();
	if (operation == SECCOMP_SET_MODE_FILTER)
		filter = sandbox_prepare(program);

	long result = REAL(syscall)(SYS_seccomp, operation, flags, program);

	if (result < 0)
		sandbox_cancel(filter);
	return result;
}

long system_call_make(long number, long first, long second, long third, long fourth, long fifth)
{
	int call = (int)number;

	if (call == SYS_rt_sigaction)
		return swap_action((int)first, (void *)second, (void *)third, fourth);
	if (call == SYS_sigaltstack)
		return signal_stack_swap((void *)first, (void *)second);
	if (call == SYS_prctl)
		return wrap_prctl((int)first, second, third, fourth, fifth);
	if (call == SYS_seccomp)
		return call_seccomp(first, second, (void *)third);
	if (call == SYS_rt_sigtimedwait || call == SYS_signalfd4) {
		capture_note_awaited((void *)(call == SYS_signalfd4 ? second : first));
		return REAL(syscall)(call, first, second, third, fourth);
	}

	long result = REAL(syscall)(call, first, second, third, fourth, fifth);

	if (call == SYS_setrlimit || call == SYS_prlimit64)
		timers_follow_limit();
	else if (result < 0 && timers_make_room(errno))
		result = REAL(syscall)(call, first, second, third, fourth, fifth);
	return result;
}
