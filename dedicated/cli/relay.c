#include "dedicated/cli/relay.h"

#include "dedicated/serve/events.h"
#include "dedicated/serve/settings.h"
#include "lib/contract/basics.h"

#include <err.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a sender has to reach the witness, if it signals one process after another. */
#define GRACE_NS (50 * NS_PER_MS)

void relay_block_signals(struct relay *relay)
{
	sigset_t all;

	*relay = (struct relay){0};
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &relay->inherited_mask);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->inherited_on_child);
}

void relay_restore_signals(const struct relay *relay)
{
	sigaction(SIGCHLD, &relay->inherited_on_child, NULL);
	sigprocmask(SIG_SETMASK, &relay->inherited_mask, NULL);
}

void relay_begin(struct relay *relay, pid_t program, const char *typed)
{
	sigset_t all;

	sigfillset(&all);
	relay->program = program;
	witness_start(&relay->witness, program, &all, typed);
	relay->signals_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (relay->signals_fd < 0)
		err(EXIT_QPROF_FAILED, "cannot wait for signals");
}

void relay_end(struct relay *relay)
{
	witness_end(&relay->witness);
	close(relay->signals_fd);
	free(relay->held.items);
	free(relay->seen.items);
}

static void remove_at(arrival_list *list, size_t index)
{
	memmove(&list->items[index], &list->items[index + 1],
		(--list->count - index) * sizeof(*list->items));
}

/* Real-time signals queue, so one stands for one. The others merge, so one stands for all. */
static bool remove_like(arrival_list *list, struct signalfd_siginfo info)
{
	bool found = false;

	for (size_t i = 0; i < list->count && !(found && (int)info.ssi_signo >= SIGRTMIN);) {
		const struct signalfd_siginfo *other = &list->items[i].info;

		if (other->ssi_signo == info.ssi_signo && other->ssi_code == info.ssi_code) {
			remove_at(list, i);
			found = true;
		} else {
			i++;
		}
	}
	return found;
}

static bool is_stop(uint32_t number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* As among the kernel's pending signals, a stop and a SIGCONT each cancel the other. */
static void hold(struct relay *relay, const struct signalfd_siginfo *info, uint64_t due_ns)
{
	for (size_t i = relay->held.count;
	     (is_stop(info->ssi_signo) || info->ssi_signo == SIGCONT) && i-- > 0;) {
		uint32_t number = relay->held.items[i].info.ssi_signo;

		if (info->ssi_signo == SIGCONT ? is_stop(number) : number == SIGCONT)
			remove_at(&relay->held, i);
	}
	VECTOR_PUSH(&relay->held, {*info, due_ns});
}

static void collect(struct relay *relay)
{
	struct signalfd_siginfo info;

	while (witness_read(&relay->witness, &info))
		VECTOR_PUSH(&relay->seen, {info, now_ns() + GRACE_NS});
	/* This fails, but only once it has had the lock that the kernel holds to signal a group. */
	setpgid(INT_MAX, 0);
	while (read(relay->signals_fd, &info, sizeof(info)) > 0) {
		if (info.ssi_signo != SIGCHLD || info.ssi_code <= 0)
			hold(relay, &info, now_ns() + GRACE_NS);
	}
	for (size_t i = 0; i < relay->seen.count;) {
		info = relay->seen.items[i].info;
		if (remove_like(&relay->held, info))
			remove_like(&relay->seen, info);
		else
			i++;
	}
}

static bool is_for_program(const struct relay *relay, const struct signalfd_siginfo *info)
{
	pid_t sender = (pid_t)info->ssi_pid;

	/* A program that has left a group has left its terminal's signals; its leader could not. */
	if (info->ssi_code == SI_KERNEL)
		return getpgrp() == getpid() || getpgrp() == getpgid(relay->program);
	return !sender ||
	       (sender != relay->program && sender != relay->witness.pid && sender != getpid());
}

static void pass_on(const struct relay *relay, const struct signalfd_siginfo *info)
{
	if (!is_for_program(relay, info))
		return;
	if (info->ssi_code == SI_QUEUE)
		sigqueue(relay->program, (int)info->ssi_signo,
			 (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
	else
		kill(relay->program, (int)info->ssi_signo);
}

static bool first_is_due(const arrival_list *list, uint64_t time_ns)
{
	return list->count && list->items[0].due_ns <= time_ns;
}

static void relay_signals(struct relay *relay)
{
	uint64_t time_ns = now_ns();

	if (first_is_due(&relay->held, time_ns)) {
		/* It may have been stopped with its group, and this process continued alone. */
		if (relay->held.items[0].info.ssi_signo == SIGCONT && relay->witness.pid)
			sigqueue(relay->witness.pid, SIGCONT, (union sigval){0});
		witness_ask(&relay->witness);
	}
	while (first_is_due(&relay->seen, time_ns))
		remove_at(&relay->seen, 0);
	collect(relay);
	while (first_is_due(&relay->held, time_ns)) {
		pass_on(relay, &relay->held.items[0].info);
		remove_at(&relay->held, 0);
	}
}

/* As PID 1 of a container, this process must also reap orphans. */
static bool reap(struct relay *relay, int *status)
{
	for (pid_t child; (child = waitpid(-1, status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
		bool has_ended = WIFEXITED(*status) || WIFSIGNALED(*status);

		if (child == relay->program && has_ended)
			return true;
		if (child == relay->program)
			relay->stop_signal = WIFSTOPPED(*status) ? WSTOPSIG(*status) : 0;
		if (child == relay->witness.pid && has_ended)
			relay->witness.pid = 0;
	}
	return false;
}

/* The shell sees only this process. The witness wakes it if the program alone is continued. */
static void stop_like_program(struct relay *relay)
{
	struct sigaction action = {.sa_handler = SIG_DFL};
	struct sigaction inherited = action;
	int number = relay->stop_signal;
	sigset_t only;

	relay->stop_signal = 0;
	/* Whoever sent that to the program alone will not think of continuing this process. */
	if (number == SIGSTOP && !witness_can_wake(&relay->witness, relay->program))
		return;
	sigemptyset(&only);
	sigaddset(&only, number);
	sigaction(number, &action, &inherited);
	witness_set_waking(&relay->witness, true);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
	witness_set_waking(&relay->witness, false);
	sigaction(number, &inherited, NULL);
}

bool relay_wait(struct relay *relay, uint64_t until_ns, int *status)
{
	struct pollfd ready[] = {{relay->signals_fd, POLLIN, 0}, {relay->witness.fd, POLLIN, 0}};

	if (relay->held.count && (!until_ns || relay->held.items[0].due_ns < until_ns))
		until_ns = relay->held.items[0].due_ns;
	poll(ready, ARRAY_LENGTH(ready), until_ns ? milliseconds_until(until_ns, now_ns()) : -1);
	relay_signals(relay);
	if (reap(relay, status))
		return true;
	if (relay->stop_signal && !relay->held.count)
		stop_like_program(relay);
	return false;
}
