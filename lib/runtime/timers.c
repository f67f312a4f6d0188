#include "lib/runtime/timers.h"

#include "lib/contract/cpu_timers.h"
#include "lib/runtime/capture.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"
#include "lib/runtime/signal_stack.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

/* Shorter than any kernel's tick, which is when such timers are checked. */
#define TIMER_PERIOD_NS (900 * NS_PER_US)
/* All of a user's processes share the limit, and with no room left setuid() misses threads. */
#define SMALLEST_SHARED_LIMIT 1024
#define SHARES_OF_LIMIT 8
/* The kernel's MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_VIRT): the calling thread's time in user mode. */
#define CLOCK_THREAD_USER_TIME ((clockid_t)-3)

static clockid_t timer_clock = CLOCK_THREAD_CPUTIME_ID;
static uint64_t allowed_count;
static uint64_t timer_count;
static bool has_given_up;
static enum runtime_loss refusal = LOSS_TIMERS;

static bool delete_timer(struct thread *thread)
{
	/* Sequentially consistent: see timer_begin(). */
	int timer = __atomic_exchange_n(&thread->timer, 0, __ATOMIC_SEQ_CST);

	if (!timer)
		return false;
	raw_syscall(SYS_timer_delete, timer);
	/* Relaxed, here and below: only a count. */
	__atomic_fetch_sub(&timer_count, 1, __ATOMIC_RELAXED);
	return true;
}

void timer_end(struct thread *thread)
{
	delete_timer(thread);
}

static void take_back(struct thread *thread)
{
	if (LOAD(timer_count) > LOAD(allowed_count) && delete_timer(thread))
		region_count_loss(LOAD(refusal));
}

static void allow(uint64_t count)
{
	STORE(allowed_count, count);
	/* See timer_begin(). */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	threads_for_each(take_back);
}

void timers_follow_limit(void)
{
	struct rlimit limit = {0};

	if (!region_is_own() || LOAD(has_given_up))
		return;
	raw_syscall(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit);
	allow(limit.rlim_cur < SMALLEST_SHARED_LIMIT ? 0 : limit.rlim_cur / SHARES_OF_LIMIT);
}

bool timers_give_up(enum runtime_loss reason)
{
	bool had_any = LOAD(timer_count);

	if (!region_is_own())
		return false;
	STORE(refusal, reason);
	STORE(has_given_up, true);
	allow(0);
	return had_any;
}

static bool has_tickless_cpus(void)
{
	long fd = raw_syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/cpu/nohz_full",
			      O_RDONLY | O_CLOEXEC);
	char first = 0;

	if (fd < 0)
		return false;
	raw_syscall(SYS_read, fd, &first, 1);
	raw_syscall(SYS_close, fd);
	return first >= '0' && first <= '9';
}

/*
 * User time grows only at ticks that find the thread in user mode, so a timer on it never fires in
 * a system call. Tickless CPUs are the exception: they add it up as the thread enters the kernel.
 */
void timers_choose_clock(void)
{
	struct utsname kernel = {0};

	raw_syscall(SYS_uname, &kernel);
	if (!cpu_timers_interrupt_calls(kernel.release))
		return;
	timer_clock = CLOCK_THREAD_USER_TIME;
	if (has_tickless_cpus())
		timers_give_up(LOSS_TICKLESS);
}

void timers_blame(enum runtime_loss reason)
{
	STORE(refusal, reason);
}

bool timers_make_room(int error)
{
	return error == EAGAIN && timers_give_up(LOSS_TIMERS);
}

void timers_forget(void)
{
	timer_count = 0;
}

/* Returns its id, or 0. */
static int create_timer(const struct thread *self, int signal)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal};
	int timer = 0;

	event._sigev_un._tid = (int)self->tid;

	long result = raw_syscall(SYS_timer_create, timer_clock, &event, &timer);

	/* Id 0 is what a timer_t holds before the program has made its timer. */
	if (result == 0 && timer == 0) {
		raw_syscall(SYS_timer_delete, timer);
		result = raw_syscall(SYS_timer_create, timer_clock, &event, &timer);
	}
	timers_make_room((int)-result);
	return result == 0 ? timer : 0;
}

void timer_begin(struct thread *self, int signal, uint64_t first_tick_ns)
{
	struct itimerspec period = {{0, TIMER_PERIOD_NS}, {0, (long)first_tick_ns}};
	bool has_room = LOAD(timer_count) < LOAD(allowed_count) && signal_stack_provide(self);
	int timer = has_room ? create_timer(self, signal) : 0;

	if (!timer) {
		region_count_loss(LOAD(refusal));
		return;
	}
	__atomic_fetch_add(&timer_count, 1, __ATOMIC_RELAXED);
	STORE(self->timer, timer);
	/* Either allow() finds this timer, or this finds the new allowance. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	take_back(self);
	raw_syscall(SYS_timer_settime, timer, 0, &period, NULL);
}

/* ---- The program's calls that want a place in the queue, or change its size */

static bool may_repeat(int result, int errno_before)
{
	if (result == 0 || !timers_make_room(errno))
		return false;
	errno = errno_before;
	return true;
}

#if defined(__x86_64__)
/* The version before these has another timer_t. */
WRAP_MOVED_VERSION(timer_create, "GLIBC_2.3.3");
#else
WRAP_ALL_VERSIONS(timer_create);
#endif
DECLARE_REAL(timer_create);

int wrap_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	int errno_before = errno;
	int result = REAL(timer_create)(clock, event, timer);

	if (may_repeat(result, errno_before))
		result = REAL(timer_create)(clock, event, timer);
	/* For SIGEV_THREAD it makes a thread out of sight, which may be the process's first. */
	capture_reclaim_signal();
	return result;
}

DECLARE_REAL(sigqueue);
DECLARE_REAL(pthread_sigqueue);
DECLARE_REAL(setrlimit);
DECLARE_REAL(setrlimit64);
DECLARE_REAL(prlimit);
DECLARE_REAL(prlimit64);

EXPORT int sigqueue(pid_t pid, int signal, union sigval value)
{
	int errno_before = errno;
	int result = REAL(sigqueue)(pid, signal, value);

	return may_repeat(result, errno_before) ? REAL(sigqueue)(pid, signal, value) : result;
}

EXPORT int pthread_sigqueue(pthread_t thread, int signal, union sigval value)
{
	int error = REAL(pthread_sigqueue)(thread, signal, value);

	return timers_make_room(error) ? REAL(pthread_sigqueue)(thread, signal, value) : error;
}

static int note_limit(enum __rlimit_resource resource, int result)
{
	if (resource == RLIMIT_SIGPENDING)
		timers_follow_limit();
	return result;
}

EXPORT int setrlimit(enum __rlimit_resource resource, const struct rlimit *wanted)
{
	return note_limit(resource, REAL(setrlimit)(resource, wanted));
}

EXPORT int setrlimit64(enum __rlimit_resource resource, const struct rlimit64 *wanted)
{
	return note_limit(resource, REAL(setrlimit64)(resource, wanted));
}

EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *wanted,
		   struct rlimit *old)
{
	return note_limit(resource, REAL(prlimit)(pid, resource, wanted, old));
}

EXPORT int prlimit64(pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *wanted,
		     struct rlimit64 *old)
{
	return note_limit(resource, REAL(prlimit64)(pid, resource, wanted, old));
}
