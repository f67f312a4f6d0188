#undef _FORTIFY_SOURCE /* it would define ppoll() */

#include "lib/runtime/waiting_mask.h"

#include "lib/runtime/handlers.h"
#include "lib/runtime/real.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

/* More than libc's frames take, and less than a signal's. */
#define CALL_BYTES 768

static __thread uint64_t waiting_mask;
static __thread uint64_t waiting_sp;

void waiting_mask_take(uint64_t sp, uint64_t *mask)
{
	if (waiting_sp - sp >= CALL_BYTES)
		return;
	*mask = waiting_mask;
	waiting_sp = 0;
}

ALWAYS_INLINE void begin_wait(const sigset_t *mask)
{
	waiting_mask = first_signals(mask);
	waiting_sp = (uint64_t)__builtin_frame_address(0);
}

static int end_wait(int result)
{
	waiting_sp = 0;
	return result;
}

/* With no mask, or no handler that could need it, the wrapper leaves no frame. */
#define WAIT_UNDER(mask, call)                                                                     \
	((mask) && LOAD(handlers[0].function) ? (begin_wait(mask), end_wait(call)) : (call))

EXPORT int checked_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
			 const sigset_t *mask, size_t bytes) __asm__("__ppoll_chk");

DECLARE_REAL(sigsuspend);
DECLARE_REAL(pselect);
DECLARE_REAL(ppoll);
DECLARE_REAL_AS(checked_ppoll, __ppoll_chk);
DECLARE_REAL(epoll_pwait);

EXPORT int sigsuspend(const sigset_t *mask)
{
	begin_wait(mask);
	return end_wait(REAL(sigsuspend)(mask));
}

EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *failed,
		   const struct timespec *timeout, const sigset_t *mask)
{
	return WAIT_UNDER(mask, REAL(pselect)(count, readable, writable, failed, timeout, mask));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		 const sigset_t *mask)
{
	return WAIT_UNDER(mask, REAL(ppoll)(fds, count, timeout, mask));
}

int checked_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		  const sigset_t *mask, size_t bytes)
{
	return WAIT_UNDER(mask, REAL(checked_ppoll)(fds, count, timeout, mask, bytes));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout_ms,
		       const sigset_t *mask)
{
	return WAIT_UNDER(mask, REAL(epoll_pwait)(fd, events, count, timeout_ms, mask));
}

#if __GLIBC_PREREQ(2, 35)
DECLARE_REAL(epoll_pwait2);

EXPORT int epoll_pwait2(int fd, struct epoll_event *events, int count,
			const struct timespec *timeout, const sigset_t *mask)
{
	return WAIT_UNDER(mask, REAL(epoll_pwait2)(fd, events, count, timeout, mask));
}
#endif
