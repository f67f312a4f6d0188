#include "lib/runtime/session.h"

#include "lib/runtime/process.h"
#include "lib/runtime/region.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 32)
#define strerrordesc_np strerror
#endif

#define PREFIX_CHARS (sizeof(SESSION_VARIABLE "=") - 1)
#define SECRET_AT (SESSION_NAME_CHARS + 1)
#define PID_AT (SECRET_AT + SESSION_SECRET_CHARS + 1)
#define NOTE_CHARS (sizeof(SESSION_EMPTY_NOTE) - 1)
/* Any other note is the pid of a process that has named its own ptracer. */
#define SANDBOX_NOTE "sandbox"

static char assignment[PREFIX_CHARS + SESSION_TEXT_BYTES] = SESSION_VARIABLE "=";
static char *const session = assignment + PREFIX_CHARS;
static long sampler_pid;
static long owner_pid;
static long pid_with_ptracer;

/* setenv() would call malloc. */
static void export_session(void)
{
	size_t count = 0;

	while (environ && environ[count])
		count++;

	char **extended = memory_map((count + 2) * sizeof(*extended));

	if (!extended)
		return;

	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (strncmp(environ[i], assignment, PREFIX_CHARS) != 0)
			extended[kept++] = environ[i];
	}
	/* Last, since servers that rename themselves use the adjacent strings at the front. */
	extended[kept] = assignment;
	environ = extended;
}

/* In place, since another thread may be reading the environment. */
static void leave_note(const char *note)
{
	char *text = getenv(SESSION_VARIABLE);
	char *colon = text ? strrchr(text, ':') : NULL;

	if (colon && strncmp(text, session, PID_AT) == 0 && strlen(colon + 1) == NOTE_CHARS &&
	    strcmp(colon + 1, SANDBOX_NOTE) != 0)
		memcpy(colon + 1, note, NOTE_CHARS);
}

void session_note_sandbox(void)
{
	leave_note(SANDBOX_NOTE);
}

void session_note_ptracer(void)
{
	char digits[] = SESSION_EMPTY_NOTE;
	long pid = raw_syscall(SYS_getpid);

	if (pid < 0)
		return;
	STORE(pid_with_ptracer, pid);
	for (size_t i = NOTE_CHARS; i-- > 0; pid /= 10)
		digits[i] = (char)('0' + pid % 10);
	leave_note(digits);
}

/* Returns false if this program was executed in a sandbox that joining would break. */
static bool adopt_session(const char *text)
{
	char *rest;

	text_copy(session, SESSION_TEXT_BYTES, text);
	sampler_pid = strtol(session + PID_AT, &rest, 10);
	owner_pid = *rest ? strtol(rest + 1, &rest, 10) : 0;
	if (*rest && !pid_with_ptracer)
		pid_with_ptracer = strtol(rest + 1, NULL, 10);
	if (strcmp(rest, ":" SANDBOX_NOTE) != 0)
		return true;
	owner_pid = 0;
	return false;
}

bool session_open(void)
{
	const char *inherited = getenv(SESSION_VARIABLE);
	struct greeting greeting;

	if (inherited && strlen(inherited) > PID_AT)
		return adopt_session(inherited);
	if (!sampler_spawn(&greeting))
		return false;
	adopt_session(greeting.session);
	if (greeting.narrowed)
		raw_syscall(SYS_sched_setaffinity, 0, sizeof(greeting.cpus), greeting.cpus);
	export_session();
	return true;
}

/* Once the sampler has ended, any user may take its name. A pid of 0 is in an outer namespace. */
static bool is_sampler(int connection)
{
	struct ucred peer = {0};
	socklen_t bytes = sizeof(peer);

	raw_syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes);
	return peer.pid == sampler_pid || !peer.pid || peer.uid == raw_syscall(SYS_geteuid);
}

int session_connect(void)
{
	struct sockaddr_un address;
	socklen_t length = session_address(&address, session);
	int fd = (int)raw_syscall(SYS_socket, AF_UNIX,
				  SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
	int error = fd < 0 ? fd : (int)raw_syscall(SYS_connect, fd, &address, length);

	if (!error && !is_sampler(fd))
		error = -ECONNREFUSED;
	if (error && fd >= 0)
		raw_syscall(SYS_close, fd);
	/* gVisor says who sent a message only if one end had asked by then. */
	if (!error)
		raw_syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
	return error ? error : fd;
}

/* `attachment` is a descriptor to pass, or -1. */
static bool send_message(int connection, enum message_type type, int value, int attachment)
{
	struct message message = {SESSION_PROTOCOL, type, value, ""};
	struct iovec data = {&message, sizeof(message)};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {.bytes = ""};

	memcpy(message.secret, session + SECRET_AT, SESSION_SECRET_CHARS);
	if (attachment >= 0) {
		control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
		memcpy(CMSG_DATA(&control.header), &attachment, sizeof(int));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	return raw_syscall(SYS_sendmsg, connection, &header, MSG_NOSIGNAL) > 0;
}

bool session_register(int connection)
{
	/* `qprof stop PID` finds the session by this name in the process's memory map. */
	char name[SESSION_NAME_CHARS + 1];

	if (connection < 0)
		return false;
	text_copy(name, sizeof(name), session);

	int fd = region_create(name);

	if (fd >= 0)
		process_describe();
	bool registered = fd >= 0 && send_message(connection, MESSAGE_REGISTER, 0, fd);

	if (fd >= 0)
		raw_syscall(SYS_close, fd);
	else if (fd == -EFBIG)
		complain("not profiling: the file size limit (ulimit -f) is under 256 KB", "");
	else
		complain("not profiling: no shared memory: ", strerrordesc_np(-fd));
	raw_syscall(SYS_close, connection);
	if (!registered)
		region_abandon();
	/* Yama would otherwise keep the sampler from reading the stacks of waiting threads. */
	if (registered && region->pid != LOAD(pid_with_ptracer))
		raw_syscall(SYS_prctl, PR_SET_PTRACER, sampler_pid);
	return registered;
}

bool session_join(void)
{
	int connection = session_connect();

	/* Under qprof record every helper would say it, and the launcher already does. */
	if (connection == -ECONNREFUSED && owner_pid && owner_pid != raw_syscall(SYS_getpid))
		complain("not profiling: the sampler of the launch that started this program is "
			 "out of reach; for a profile of its own, unset ",
			 SESSION_VARIABLE);
	return session_register(connection);
}

static void await_answer(int connection)
{
	struct pollfd ready = {connection, POLLIN, 0};
	char answer[1] = {ANSWER_HEARTBEAT};

	while (answer[0] == ANSWER_HEARTBEAT) {
		struct timespec patience = {PATIENCE_MS / 1000, 0};
		long result;

		do
			result = raw_syscall(SYS_ppoll, &ready, 1, &patience);
		while (result == -EINTR);
		if (result <= 0 || raw_syscall(SYS_read, connection, answer, sizeof(answer)) <= 0) {
			complain("the sampler does not answer; the profile is its last checkpoint, "
				 "if any",
				 "");
			return;
		}
	}
}

void session_finish(int wait_status)
{
	if (!owner_pid || raw_syscall(SYS_getpid) != owner_pid)
		return;
	owner_pid = 0;

	int connection = session_connect();

	if (connection == -ECONNREFUSED)
		complain("the sampler is gone; the profile is its last checkpoint, if any", "");
	if (connection < 0)
		return;
	if (send_message(connection, MESSAGE_FINISH, wait_status, -1))
		await_answer(connection);
	raw_syscall(SYS_close, connection);
}
