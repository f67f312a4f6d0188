/*
 * A seccomp filter lists the calls that the program needs, and may kill it for any other. So the
 * library runs a copy of each filter on its own calls first, and does without those that fail.
 * One thread's filter is taken to hold for all.
 */
#include "lib/runtime/sandbox.h"

#include "lib/runtime/capture.h"
#include "lib/runtime/handlers.h"
#include "lib/runtime/region.h"
#include "lib/runtime/seccomp_filter.h"
#include "lib/runtime/session.h"
#include "lib/runtime/signal_stack.h"
#include "lib/runtime/timers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#ifndef SECCOMP_RET_USER_NOTIF /* Linux 5.0 */
#define SECCOMP_RET_USER_NOTIF 0x7fc00000U
#endif

struct filter {
	struct filter *older;
	bool is_cancelled;
	uint16_t length;
	struct sock_filter code[];
};

/* With no instructions, it allows nothing. It also stands in for one that could not be copied. */
static struct filter strict = {.is_cancelled = true};
static struct filter *newest = &strict;
static bool has_lost_clock;

static uint32_t action_of(const struct filter *filter, long number, const uint64_t arguments[6])
{
	return seccomp_filter_run(filter->code, filter->length, number, arguments) &
	       SECCOMP_RET_ACTION_FULL;
}

static bool allows(uint32_t action)
{
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

static bool kills(uint32_t action)
{
	return !allows(action) && action != SECCOMP_RET_ERRNO && action != SECCOMP_RET_USER_NOTIF;
}

long permitted_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	/* Acquire: see sandbox_prepare(). */
	for (struct filter *filter = LOAD_ACQUIRE(newest); filter; filter = filter->older) {
		if (!LOAD(filter->is_cancelled) &&
		    !allows(action_of(filter, number, (uint64_t[]){a, b, c, d, e, f}))) {
			region_count_loss(LOSS_SANDBOX);
			return -EPERM;
		}
	}
	return raw_syscall6(number, a, b, c, d, e, f);
}

static bool forbids(const struct filter *filter, long number, uint64_t first_argument)
{
	return !allows(action_of(filter, number, (uint64_t[6]){first_argument}));
}

/* A program that this one executes keeps the filter, but its library has no copy. */
static bool is_fatal_after_exec(const struct filter *filter)
{
	static const struct {
		long number;
		uint64_t arguments[6];
	} calls[] = {
		{SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK}},
		{SYS_prctl, {PR_GET_NAME}},
		{SYS_prctl, {PR_SET_PTRACER}},
		{SYS_fcntl, {0, F_ADD_SEALS}},
		{SYS_getsockopt, {0, SOL_SOCKET, SO_PEERCRED}},
		{SYS_setsockopt, {0, SOL_SOCKET, SO_PASSCRED}},
		{SYS_timer_create, {CLOCK_THREAD_CPUTIME_ID}},
		{SYS_clock_gettime, {CLOCK_THREAD_CPUTIME_ID}},
		{SYS_rt_sigprocmask, {SIG_SETMASK}},
	};
	static const long numbers[] = {
		SYS_connect,       SYS_sendmsg,      SYS_memfd_create, SYS_ftruncate,
		SYS_mremap,        SYS_madvise,      SYS_getpid,       SYS_gettid,
		SYS_geteuid,       SYS_getcwd,       SYS_readlinkat,   SYS_prlimit64,
		SYS_getrusage,     SYS_waitid,       SYS_ppoll,        SYS_writev,
		SYS_futex,         SYS_tgkill,       SYS_rt_sigaction, SYS_sigaltstack,
		SYS_timer_settime, SYS_timer_delete, SYS_uname};
	bool is_fatal = forbids(filter, SYS_rt_sigreturn, 0);

	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
		is_fatal |= kills(action_of(filter, calls[i].number, calls[i].arguments));
	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
		is_fatal |= kills(action_of(filter, numbers[i], (uint64_t[6]){0}));
	return is_fatal;
}

/* Ends, while that is still allowed, what could not go on with a call refused. */
static void retreat_from(const struct filter *filter)
{
	if (forbids(filter, SYS_rt_sigreturn, 0) ||
	    (forbids(filter, SYS_getpid, 0) && capture_awaits_glibc()))
		timers_give_up(LOSS_SANDBOX);
	if (forbids(filter, SYS_timer_create, CLOCK_THREAD_CPUTIME_ID) ||
	    forbids(filter, SYS_sigaltstack, 0))
		timers_blame(LOSS_SANDBOX);
	if (forbids(filter, SYS_rt_sigprocmask, SIG_SETMASK)) {
		timers_give_up(LOSS_SANDBOX);
		handlers_restore();
		signal_stack_withdraw();
	}
	if (forbids(filter, SYS_gettid, 0) || forbids(filter, SYS_getpid, 0))
		threads_withdraw();
	if (is_fatal_after_exec(filter))
		session_note_sandbox();
}

/* A vfork child has filters of its own, but shares this memory. */
static bool is_borrowed(void)
{
	return region && !region_is_own();
}

static struct filter *forbid_everything(void)
{
	retreat_from(&strict);
	STORE(strict.is_cancelled, false);
	return &strict;
}

struct filter *sandbox_prepare(const struct sock_fprog *program)
{
	/* Programs probe for the call by giving it no filter. */
	if (!program || !program->filter || !program->len || program->len > BPF_MAXINSNS ||
	    is_borrowed())
		return NULL;

	size_t bytes = program->len * sizeof(program->filter[0]);
	struct filter *filter = memory_keep(sizeof(*filter) + bytes);

	if (!filter)
		return forbid_everything();
	filter->length = program->len;
	memcpy(filter->code, program->filter, bytes);
	retreat_from(filter);
	filter->older = LOAD(newest);
	/* Release: permitted_syscall() runs it in any thread. */
	while (!__atomic_compare_exchange_n(&newest, &filter->older, filter, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	return filter;
}

struct filter *sandbox_prepare_strict(void)
{
	if (is_borrowed())
		return NULL;
	sandbox_lose_clock();
	return forbid_everything();
}

void sandbox_cancel(struct filter *filter)
{
	if (filter)
		STORE(filter->is_cancelled, true);
}

void sandbox_lose_clock(void)
{
	if (!region_is_own())
		return;
	STORE(has_lost_clock, true);
	region_count_loss(LOSS_SANDBOX);
	threads_withdraw();
	thread_withdraw();
}

uint64_t sandbox_now_ns(void)
{
	struct timespec time = {0};

	if (!LOAD(has_lost_clock))
		return now_ns();
	raw_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}
