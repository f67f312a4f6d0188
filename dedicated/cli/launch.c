#include "dedicated/cli/launch.h"

#include "dedicated/cli/client.h"
#include "dedicated/cli/program.h"
#include "dedicated/cli/relay.h"
#include "dedicated/serve/inherited.h"
#include "dedicated/serve/requests.h"
#include "dedicated/serve/sampler.h"
#include "dedicated/serve/settings.h"
#include "lib/common/memory.h"
#include "lib/contract/basics.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * The child waits for the sampler's greeting, which needs the child's pid for %p. It sends a byte
 * back before exec, and another if that fails.
 */
static _Noreturn void become_program(const char *path, char **command, int gate,
				     const struct relay *relay)
{
	struct greeting greeting;

	if (recv(gate, &greeting, sizeof(greeting), MSG_WAITALL) != sizeof(greeting))
		_exit(EXIT_QPROF_FAILED);
	setenv(SESSION_VARIABLE, greeting.session, 1);
	if (greeting.narrowed)
		sched_setaffinity(0, sizeof(greeting.cpus), greeting.cpus);
	/* Yama would keep the sampler out of a program that does not load libqprof to let it in. */
	prctl(PR_SET_PTRACER,
	      strtol(greeting.session + SESSION_NAME_CHARS + SESSION_SECRET_CHARS + 2, NULL, 10));
	program_preload();
	relay_restore_signals(relay);
	send(gate, "", 1, MSG_NOSIGNAL);
	execvp(path, command);

	int error = errno;

	send(gate, "", 1, MSG_NOSIGNAL);
	warnx("cannot run %s: %s", command[0], strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static bool was_executed(int gate)
{
	char bytes[2];

	return recv(gate, bytes, sizeof(bytes), MSG_DONTWAIT) == 1;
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

static int wait_for_program(struct relay *relay, bool keeps_stderr)
{
	struct stderr_loan loan = {0};
	int status;

	if (!keeps_stderr)
		stderr_loan_begin(&loan, relay->program);
	while (!relay_wait(relay, loan.look_ns, &status))
		stderr_loan_review(&loan, now_ns());
	return status;
}

/* Returns whether the profile is written. If not, this process or the sampler has said why. */
static bool finish(const char *session, int status, pid_t sampler, char **written)
{
	int connection = client_send(session, MESSAGE_FINISH, status);
	char text[ANSWER_BYTES] = "the sampler is gone; the profile is its last checkpoint, if any";
	enum answer answer =
		connection < 0 ? ANSWER_FAILED : client_await(connection, text, sizeof(text));

	if (answer == ANSWER_LAST)
		waitpid(sampler, NULL, 0);
	if (answer == ANSWER_FAILED && *text)
		warnx("%s", text);
	if (answer != ANSWER_FAILED && written)
		*written = xstrdup(text);
	return answer != ANSWER_FAILED;
}

int launch_program(const struct launch_order *order, char **written)
{
	char *path = program_find(order->command[0]);
	struct greeting greeting;
	struct relay relay;
	int gate[2];

	program_check(path);
	relay_block_signals(&relay);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
		err(EXIT_QPROF_FAILED, "cannot make a socket");

	pid_t program = fork_or_fail();

	if (program == 0) {
		close(gate[1]);
		become_program(path, order->command, gate[0], &relay);
	}
	close(gate[0]);
	free(path);

	pid_t sampler = start_sampler(
		&(struct sampler_order){getpid(), program, order->command, order->scale, -1},
		&greeting);

	if (!order->is_followed)
		inherited_drop_all(gate[1], -1);
	relay_begin(&relay, program, order->typed);
	if (*greeting.session)
		send(gate[1], &greeting, sizeof(greeting), MSG_NOSIGNAL);
	shutdown(gate[1], SHUT_WR);

	void *mapping = requests_advertise(greeting.session);
	int status = wait_for_program(&relay, order->is_followed);

	relay_end(&relay);
	if (!*greeting.session)
		waitpid(sampler, NULL, 0);
	else if (!finish(greeting.session, was_executed(gate[1]) ? status : NEVER_RAN, sampler,
			 written) &&
		 status == 0)
		status = W_EXITCODE(EXIT_QPROF_FAILED, 0);
	close(gate[1]);
	munmap(mapping, 1);
	/* Otherwise they stay blocked: one that came too late for the program is not meant for this
	 * process. */
	if (order->is_followed && status == 0)
		relay_restore_signals(&relay);
	return status;
}

void exit_like(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		exit(WEXITSTATUS(wait_status));

	int number = WTERMSIG(wait_status);
	sigset_t only;

	/* A dump of this process would replace the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	/* A shell stops a loop on Ctrl-C only if its child dies of the signal. */
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	exit(128 + number);
}
