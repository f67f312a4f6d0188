#include "dedicated/cli/witness.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/procfs.h"
#include "dedicated/serve/inherited.h"
#include "dedicated/serve/settings.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "signal-witness"
#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 1000
#define ANSWER_PATIENCE_MS 1000

enum order {
	ORDER_CATCH_UP, /* answered by a report of signal 0 */
	ORDER_WAKE,
	ORDER_REST,
};

/* What picks qprof by its name must miss this process, as it misses the program. */
static void change_name(const char *typed)
{
	size_t bytes = typed - program_invocation_name;

	prctl(PR_SET_NAME, NAME);
	memset(program_invocation_name, 0, bytes);
	snprintf(program_invocation_name, bytes, "%s", NAME);
}

/* Once the program has left the group, so does this process, and what the group got is no news. */
static void report_signals(int fd, int signals_fd, pid_t program)
{
	struct signalfd_siginfo seen;
	bool has_left = getsid(0) != getpid() && getpgid(program) != getpgrp() && setsid() >= 0;

	while (read(signals_fd, &seen, sizeof(seen)) > 0) {
		if (!has_left)
			send(fd, &seen, sizeof(seen), MSG_NOSIGNAL);
	}
}

/* Returns 0 if it is hidden. */
static int state_of(pid_t program)
{
	struct task_stat stat;

	return proc_shows_own_pids() && procfs_read_process(program, &stat) ? stat.state : 0;
}

static bool is_going(pid_t program)
{
	int state = state_of(program);

	return state && state != 'T';
}

static _Noreturn void run_witness(int fd, pid_t program, const sigset_t *signals)
{
	struct pollfd ready[] = {{fd, POLLIN, 0}, {signalfd(-1, signals, SFD_NONBLOCK), POLLIN, 0}};
	bool is_waking = false;

	for (int pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(pause_ms * 5 / 4, LONGEST_PAUSE_MS)) {
		char order;

		poll(ready, ARRAY_LENGTH(ready), pause_ms);

		ssize_t bytes = recv(fd, &order, 1, MSG_DONTWAIT);

		if (bytes == 0 || (bytes < 0 && errno != EAGAIN))
			_exit(0);
		report_signals(fd, ready[1].fd, program);
		if (bytes > 0 && order == ORDER_CATCH_UP) {
			send(fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo),
			     MSG_NOSIGNAL);
		} else if (bytes > 0) {
			is_waking = order == ORDER_WAKE;
			pause_ms = FIRST_PAUSE_MS;
		} else if (is_waking && is_going(program)) {
			kill(getppid(), SIGCONT);
		}
	}
}

void witness_start(struct witness *witness, pid_t program, const sigset_t *signals,
		   const char *typed)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		err(EXIT_QPROF_FAILED, "cannot make a socket");
	*witness = (struct witness){fork(), ends[0], 0};
	if (witness->pid < 0)
		err(EXIT_QPROF_FAILED, "cannot start a process");
	if (witness->pid == 0) {
		inherited_drop_all(ends[1], -1);
		inherited_drop(STDERR_FILENO);
		change_name(typed);
		run_witness(ends[1], program, signals);
	}
	close(ends[1]);
}

void witness_end(struct witness *witness)
{
	if (witness->pid && kill(witness->pid, SIGKILL) == 0)
		waitpid(witness->pid, NULL, 0);
	if (witness->fd >= 0)
		close(witness->fd);
	*witness = (struct witness){.fd = -1};
}

static bool give_order(const struct witness *witness, enum order order)
{
	return send(witness->fd, &(char){(char)order}, 1, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void witness_ask(struct witness *witness)
{
	witness->questions += give_order(witness, ORDER_CATCH_UP);
}

bool witness_read(struct witness *witness, struct signalfd_siginfo *seen)
{
	while (witness->fd >= 0) {
		if (poll(&(struct pollfd){witness->fd, POLLIN, 0}, 1,
			 witness->questions ? ANSWER_PATIENCE_MS : 0) <= 0)
			break;
		if (recv(witness->fd, seen, sizeof(*seen), MSG_DONTWAIT) <= 0)
			witness_end(witness);
		else if (seen->ssi_signo)
			return true;
		else
			witness->questions--;
	}
	return false;
}

bool witness_can_wake(const struct witness *witness, pid_t program)
{
	return witness->pid && state_of(program);
}

void witness_set_waking(const struct witness *witness, bool is_on)
{
	give_order(witness, is_on ? ORDER_WAKE : ORDER_REST);
}
