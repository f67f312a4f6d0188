#include "lib/runtime/system_calls.h"

#include "lib/runtime/capture.h"
#include "lib/runtime/real.h"
#include "lib/runtime/signal_stack.h"
#include "lib/runtime/timers.h"

#include <unistd.h>

DECLARE_REAL(syscall);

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

long system_call_make(long number, long first, long second, long third, long fourth, long fifth)
{
	int call = (int)number;

	if (call == SYS_rt_sigaction)
		return swap_action((int)first, (void *)second, (void *)third, fourth);
	if (call == SYS_sigaltstack)
		return signal_stack_swap((void *)first, (void *)second);

	long result = REAL(syscall)(call, first, second, third, fourth, fifth);

	if (call == SYS_setrlimit || call == SYS_prlimit64)
		timers_follow_limit();
	else if (result < 0 && timers_make_room(errno))
		result = REAL(syscall)(call, first, second, third, fourth, fifth);
	return result;
}
