#include "dedicated/sample/sleeps.h"

#include "dedicated/symbols/text.h"
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_TARGETS 1024

enum call_shape {
	CALL_PLAIN,
	CALL_READS,   /* the first argument is a descriptor that it reads */
	CALL_ON_FILE, /* the first argument is a descriptor */
	CALL_POLLS,   /* with no descriptors in its second argument it only sleeps */
	CALL_SELECTS, /* likewise, in its first */
};

static const struct known_call {
	long number;
	enum wait_reason reason;
	enum call_shape shape;
} known_calls[] = {
	{-1, REASON_PAGE_FAULT, CALL_PLAIN},
	{SYS_futex, REASON_HIDDEN_LOCK, CALL_PLAIN},
	{SYS_nanosleep, REASON_SLEEP, CALL_PLAIN},
	{SYS_clock_nanosleep, REASON_SLEEP, CALL_PLAIN},
	{SYS_restart_syscall, REASON_SLEEP, CALL_PLAIN},
	{SYS_wait4, REASON_CHILD, CALL_PLAIN},
	{SYS_waitid, REASON_CHILD, CALL_PLAIN},
	{SYS_clone, REASON_CHILD, CALL_PLAIN},
	{SYS_clone3, REASON_CHILD, CALL_PLAIN},
	{SYS_mmap, REASON_PAGE_FAULT, CALL_PLAIN},
	{SYS_munmap, REASON_PAGE_FAULT, CALL_PLAIN},
	{SYS_mprotect, REASON_PAGE_FAULT, CALL_PLAIN},
	{SYS_madvise, REASON_PAGE_FAULT, CALL_PLAIN},
	{SYS_brk, REASON_PAGE_FAULT, CALL_PLAIN},
	{SYS_rt_sigsuspend, REASON_REQUEST, CALL_PLAIN},
	{SYS_rt_sigtimedwait, REASON_REQUEST, CALL_PLAIN},
	{SYS_epoll_pwait, REASON_REQUEST, CALL_PLAIN},
	{SYS_msgrcv, REASON_REQUEST, CALL_PLAIN},
	{SYS_mq_timedreceive, REASON_REQUEST, CALL_PLAIN},
	{SYS_ppoll, REASON_REQUEST, CALL_POLLS},
	{SYS_pselect6, REASON_REQUEST, CALL_SELECTS},
	{SYS_accept, REASON_REQUEST, CALL_ON_FILE},
	{SYS_accept4, REASON_REQUEST, CALL_ON_FILE},
	{SYS_read, REASON_IO, CALL_READS},
	{SYS_readv, REASON_IO, CALL_READS},
	{SYS_recvfrom, REASON_IO, CALL_READS},
	{SYS_recvmsg, REASON_IO, CALL_READS},
	{SYS_recvmmsg, REASON_IO, CALL_READS},
	{SYS_pread64, REASON_IO, CALL_ON_FILE},
	{SYS_preadv, REASON_IO, CALL_ON_FILE},
	{SYS_write, REASON_IO, CALL_ON_FILE},
	{SYS_writev, REASON_IO, CALL_ON_FILE},
	{SYS_pwrite64, REASON_IO, CALL_ON_FILE},
	{SYS_pwritev, REASON_IO, CALL_ON_FILE},
	{SYS_sendto, REASON_IO, CALL_ON_FILE},
	{SYS_sendmsg, REASON_IO, CALL_ON_FILE},
	{SYS_sendfile, REASON_IO, CALL_ON_FILE},
	{SYS_splice, REASON_IO, CALL_ON_FILE},
	{SYS_connect, REASON_IO, CALL_ON_FILE},
	{SYS_fsync, REASON_IO, CALL_ON_FILE},
	{SYS_fdatasync, REASON_IO, CALL_ON_FILE},
	{SYS_fallocate, REASON_IO, CALL_ON_FILE},
	{SYS_ftruncate, REASON_IO, CALL_ON_FILE},
	{SYS_flock, REASON_HIDDEN_LOCK, CALL_ON_FILE},
	{SYS_fcntl, REASON_HIDDEN_LOCK, CALL_ON_FILE},
	{SYS_ioctl, REASON_IO, CALL_ON_FILE},
	{SYS_epoll_pwait2, REASON_REQUEST, CALL_PLAIN},
#ifdef __x86_64__
	{SYS_vfork, REASON_CHILD, CALL_PLAIN},
	{SYS_pause, REASON_REQUEST, CALL_PLAIN},
	{SYS_epoll_wait, REASON_REQUEST, CALL_PLAIN},
	{SYS_poll, REASON_REQUEST, CALL_POLLS},
	{SYS_select, REASON_REQUEST, CALL_SELECTS},
#endif
};

/* Returns whether whoever writes to it is likely to be outside the program. */
static bool name_descriptor(struct facts *facts, pid_t pid, int fd, int32_t *target)
{
	char link[64];
	char path[PATH_MAX] = "";
	char protocol[32] = "";
	char name[sizeof(protocol) + sizeof(path)];

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", pid, fd);
	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return false;

	bool is_socket = starts_with(path, "socket:");

	if (is_socket)
		getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	snprintf(name, sizeof(name), "%s%s%s", protocol, *protocol ? " " : "", path);
	*target = intern_find(&facts->targets, name, strlen(name) + 1);
	facts->losses[LOST_FILES] += *target < 0 && facts->targets.count >= MAX_TARGETS;
	if (*target < 0)
		*target =
			intern_string(&facts->targets,
				      facts->targets.count < MAX_TARGETS ? name : "[other files]");
	return is_socket || starts_with(path, "/dev/pts/") || starts_with(path, "/dev/tty") ||
	       starts_with(path, "anon_inode:");
}

/* Or NULL. */
static const struct known_call *look_up(const struct task_syscall *call)
{
	for (size_t i = 0; i < ARRAY_LENGTH(known_calls); i++) {
		if (known_calls[i].number == call->number)
			return &known_calls[i];
	}
	return NULL;
}

static bool only_passes_time(const struct known_call *known, const struct task_syscall *call)
{
	return known->reason == REASON_SLEEP ||
	       (known->shape == CALL_POLLS && !call->arguments[1]) ||
	       (known->shape == CALL_SELECTS && !(int)call->arguments[0]);
}

bool sleep_only_passes_time(const struct task_syscall *call)
{
	const struct known_call *known = look_up(call);

	return known && only_passes_time(known, call);
}

enum wait_reason sleep_reason(struct facts *facts, pid_t pid, const struct task_syscall *call,
			      int32_t *target)
{
	const struct known_call *known = look_up(call);

	*target = -1;
	if (!known)
		return REASON_IO;
	if (only_passes_time(known, call))
		return REASON_SLEEP;
	switch (known->shape) {
	case CALL_READS:
		return name_descriptor(facts, pid, (int)call->arguments[0], target) ? REASON_REQUEST
										    : known->reason;
	case CALL_ON_FILE:
		name_descriptor(facts, pid, (int)call->arguments[0], target);
		return known->reason;
	default:
		return known->reason;
	}
}

bool sleep_from_channel(pid_t pid, pid_t tid, struct task_syscall *call)
{
	static const struct {
		const char *part;
		long number;
	} channels[] = {
		{"futex", SYS_futex},         {"nanosleep", SYS_nanosleep},
		{"do_wait", SYS_wait4},       {"poll", SYS_epoll_pwait},
		{"select", SYS_epoll_pwait},  {"accept", SYS_accept},
		{"sig", SYS_rt_sigsuspend},   {"pause", SYS_rt_sigsuspend},
		{"pipe", SYS_read},           {"wait_woken", SYS_accept},
		{"sk_wait_data", SYS_accept}, {"unix_stream", SYS_accept},
		{"more_packets", SYS_accept}, {"lock", SYS_flock},
	};
	char name[64] = "";
	int fd = procfs_open_task(pid, tid, "wchan");
	bool is_read = fd >= 0 && read(fd, name, sizeof(name) - 1) > 0;

	if (fd >= 0)
		close(fd);
	for (size_t i = 0; is_read && i < ARRAY_LENGTH(channels); i++) {
		if (!strstr(name, channels[i].part))
			continue;
		*call = (struct task_syscall){.number = channels[i].number};
		if (call->number == SYS_futex)
			call->arguments[1] = FUTEX_WAIT_PRIVATE;
		else
			call->arguments[0] = UINT64_MAX; /* no descriptor */
		return true;
	}
	return false;
}
