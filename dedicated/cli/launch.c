#include "dedicated/cli/launch.h"

#include "dedicated/cli/client.h"
#include "dedicated/cli/program.h"
#include "dedicated/cli/settings.h"
#include "dedicated/serve/sampler.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child waits for the sampler's greeting, which needs the child's pid for %p. */
static _Noreturn void become_program(const char *path, char **command, int greeting_fd,
				     const sigset_t *mask, const struct sigaction *on_child)
{
	struct greeting greeting;

	if (read(greeting_fd, &greeting, sizeof(greeting)) != sizeof(greeting))
		_exit(EXIT_QPROF_FAILED);
	setenv(SESSION_VARIABLE, greeting.session, 1);
	if (greeting.narrowed)
		sched_setaffinity(0, sizeof(greeting.cpus), greeting.cpus);
	program_preload();
	sigaction(SIGCHLD, on_child, NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(path, command);
	warn("cannot run %s", command[0]);
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static pid_t fork_or_fail(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_QPROF_FAILED, "cannot start a process");
	return pid;
}

/* Returns the sampler's pid; `greeting` has an empty session if it did not start. */
static pid_t start_sampler(struct sampler_order *order, struct greeting *greeting)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		err(EXIT_QPROF_FAILED, "cannot make a pipe");

	pid_t sampler = fork_or_fail();

	if (sampler == 0) {
		order->greeting_fd = ends[1];
		exit(sampler_main(order));
	}
	close(ends[1]);
	if (read(ends[0], greeting, sizeof(*greeting)) != sizeof(*greeting))
		greeting->session[0] = '\0';
	close(ends[0]);
	return sampler;
}

/* Lets `qprof stop PID` take this process's pid as well as the program's. */
static void *advertise(const char *session)
{
	char name[SESSION_NAME_CHARS + 1];

	snprintf(name, sizeof(name), "%.*s", SESSION_NAME_CHARS, session);

	int fd = memfd_create(name, MFD_CLOEXEC);
	void *mapping = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);

	close(fd);
	return mapping;
}

/* What the terminal sends reaches the whole process group, so only the rest is passed on. */
static int wait_and_forward(pid_t program, const sigset_t *signals)
{
	for (;;) {
		siginfo_t info;
		int status;
		pid_t ended;

		/* As PID 1 of a container, this process must also reap orphans. */
		while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
			if (ended == program)
				return status;
		}
		if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD)
			continue;

		bool is_hangup_of_leader = info.si_signo == SIGHUP && getsid(0) == getpid();

		if ((info.si_code <= 0 && info.si_pid != program) || is_hangup_of_leader)
			kill(program, info.si_signo);
	}
}

static void finish(const char *session, int status, pid_t sampler)
{
	int connection = client_send(session, MESSAGE_FINISH, status);
	char text[ANSWER_BYTES] = "";

	if (connection < 0)
		warnx("the sampler is gone; the profile is its last checkpoint");
	else if (client_await(connection, text, sizeof(text)) == ANSWER_LAST)
		waitpid(sampler, NULL, 0);
	if (*text)
		warnx("%s", text);
}

static void forwarded_signals(sigset_t *signals)
{
	static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT,
				   SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};

	sigfillset(signals);
	for (size_t i = 0; i < sizeof(kept) / sizeof(kept[0]); i++)
		sigdelset(signals, kept[i]);
}

int launch_program(char **command, int scale)
{
	char *path = program_find(command[0]);
	struct greeting greeting;
	struct sigaction on_child;
	sigset_t signals;
	sigset_t mask;
	int gate[2];

	program_check(path);
	forwarded_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &mask);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
	if (pipe2(gate, O_CLOEXEC) != 0)
		err(EXIT_QPROF_FAILED, "cannot make a pipe");

	pid_t program = fork_or_fail();

	if (program == 0) {
		close(gate[1]);
		become_program(path, command, gate[0], &mask, &on_child);
	}

	pid_t sampler = start_sampler(
		&(struct sampler_order){"record", program, command, scale, -1}, &greeting);
	bool started = *greeting.session && write(gate[1], &greeting, sizeof(greeting)) > 0;

	close(gate[0]);
	close(gate[1]);
	free(path);

	void *mapping = advertise(greeting.session);
	int status = wait_and_forward(program, &signals);

	if (started)
		finish(greeting.session, status, sampler);
	else
		waitpid(sampler, NULL, 0);
	munmap(mapping, 1);
	sigaction(SIGCHLD, &on_child, NULL);
	/* A signal that came too late for the program is not meant for this process. */
	while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
		;
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return status;
}

void exit_like(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		exit(WEXITSTATUS(wait_status));

	int number = WTERMSIG(wait_status);
	sigset_t only;

	/* A shell stops a loop on Ctrl-C only if its child dies of the signal. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	exit(128 + number);
}
