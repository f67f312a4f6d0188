/* Starts the sampler for a linked program, without becoming its parent. */
#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/session.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAMPLER_FROM_LIBRARY "/../bin/qprof"
#define GREETING_TIMEOUT_S 10
#define MAX_ARGUMENTS 64

static bool find_sampler(char *path)
{
	Dl_info library;

	if (!dladdr((void *)find_sampler, &library) || !realpath(library.dli_fname, path))
		return false;

	size_t used = strrchr(path, '/') - path;

	text_copy(path + used, PATH_MAX - used, SAMPLER_FROM_LIBRARY);
	return raw_syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

/* Like fork(), with no handlers run. With no exit signal, wait() does not report the child. */
static long clone_process(int exit_signal)
{
	/* A debugger would take a child with no exit signal for a thread. */
	return raw_syscall(SYS_clone, CLONE_UNTRACED | exit_signal);
}

/* The digits end at `end`. */
static char *format_number(char *end, long number)
{
	do
		*--end = (char)('0' + number % 10);
	while (number /= 10);
	return end;
}

static _Noreturn void run_sampler(char *path, long program, int greeting_fd)
{
	char pid_digits[24] = "";
	char fd_digits[24] = "";
	char *arguments[MAX_ARGUMENTS + 5] = {
		path, "sampler", format_number(pid_digits + sizeof(pid_digits) - 1, program),
		format_number(fd_digits + sizeof(fd_digits) - 1, greeting_fd)};
	char **command = (char **)main_stack_end + 1;

	for (int i = 0; i < MAX_ARGUMENTS && command[i]; i++)
		arguments[4 + i] = command[i];
	raw_syscall(SYS_fcntl, greeting_fd, F_SETFD, 0);
	/* The sampler must not load this library, or whatever else the program preloads. */
	for (char **variable = environ; variable && *variable; variable++) {
		if (strncmp(*variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0)
			*variable = "LD_PRELOAD=";
	}
	raw_syscall(SYS_execve, path, arguments, environ);
	for (;;)
		raw_syscall(SYS_exit, EXIT_FAILURE);
}

/*
 * exec gives a process an exit signal, so a go-between that never execs starts the sampler. It
 * leaves at once, unless the program would adopt the orphan.
 */
static _Noreturn void run_go_between(char *path, int greeting_fd, bool must_stay)
{
	long program = raw_syscall(SYS_getppid);

	swap_signal_mask(EVERY_SIGNAL);

	long sampler = clone_process(SIGCHLD);

	if (sampler == 0)
		run_sampler(path, program, greeting_fd);
	if (must_stay) {
		raw_syscall(SYS_close, greeting_fd);
		raw_syscall(SYS_close_range, 0, ~0U, 0);
		raw_syscall(SYS_wait4, sampler);
	}
	for (;;)
		raw_syscall(SYS_exit, EXIT_SUCCESS);
}

static bool adopts_orphans(void)
{
	int is_subreaper = 0;

	raw_syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
	return is_subreaper || raw_syscall(SYS_getpid) == 1;
}

/* A sampler that cannot start has said why, and closes the pipe. */
static bool read_greeting(int fd, struct greeting *greeting)
{
	struct pollfd ready = {fd, POLLIN, 0};
	struct timespec timeout = {GREETING_TIMEOUT_S, 0};
	long result;

	do
		result = raw_syscall(SYS_ppoll, &ready, 1, &timeout);
	while (result == -EINTR);
	return result > 0 &&
	       raw_syscall(SYS_read, fd, greeting, sizeof(*greeting)) == sizeof(*greeting);
}

bool sampler_spawn(struct greeting *greeting)
{
	static char path[PATH_MAX];
	bool must_stay = adopts_orphans();
	int pipe_ends[2] = {-1, -1};

	if (!find_sampler(path)) {
		complain("not profiling: cannot run the sampler, ", path);
		return false;
	}

	long result = raw_syscall(SYS_pipe2, pipe_ends, O_CLOEXEC);

	if (result == 0)
		result = clone_process(0);
	if (result == 0)
		run_go_between(path, pipe_ends[1], must_stay);
	raw_syscall(SYS_close, pipe_ends[1]);
	while (result > 0 && !must_stay && raw_syscall(SYS_wait4, result, NULL, __WCLONE) == -EINTR)
		;

	bool greeted = result > 0 && read_greeting(pipe_ends[0], greeting);

	raw_syscall(SYS_close, pipe_ends[0]);
	if (!greeted)
		complain("not profiling: the sampler did not start", "");
	return greeted;
}
