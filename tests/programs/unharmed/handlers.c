/* Prints where and how its signal handlers run. */
#include "unharmed.h"

#include <execinfo.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#define AUTODISARM (1U << 31)
#define STACK_BYTES (64 << 10)

static char signal_stack[STACK_BYTES];
static sigjmp_buf escape;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

	CHECK(sigaction(number, &action, NULL) == 0);
}

static void use_stack(void *memory, int flags)
{
	CHECK(sigaltstack(&(stack_t){memory, flags, STACK_BYTES}, NULL) == 0);
}

static bool is_on_signal_stack(const void *address)
{
	return (size_t)((const char *)address - signal_stack) < STACK_BYTES;
}

static void print_set(const sigset_t *set)
{
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(set, number) == 1)
			printf(" %d", number);
	}
	puts("");
}

static void describe(int number, siginfo_t *info, void *context)
{
	stack_t stack;
	sigset_t mask;

	sigaltstack(NULL, &stack);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	printf("%d %d: on %d %d %d, flags %x, changes %d, blocked", number, info->si_signo,
	       is_on_signal_stack(&mask), is_on_signal_stack(info), is_on_signal_stack(context),
	       stack.ss_flags, stack.ss_flags == SS_ONSTACK && sigaltstack(&stack, NULL) == 0);
	print_set(&mask);
}

static void describe_around_another(int number, siginfo_t *info, void *context)
{
	raise(SIGUSR2);
	culprit(DELAY_S / 8);
	describe(number, info, context);
}

static void raise_in_every_way(void)
{
	const int kinds[] = {SA_ONSTACK, SA_ONSTACK | SA_NODEFER, 0};
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGUSR1);
	sigaddset(&both, SIGUSR2);
	for (size_t i = 0; i < LENGTH(kinds) * LENGTH(kinds); i++) {
		handle(SIGUSR1, describe_around_another, kinds[i / LENGTH(kinds)]);
		handle(SIGUSR2, describe, kinds[i % LENGTH(kinds)]);
		raise(SIGUSR1);

		handle(SIGUSR1, describe, kinds[i / LENGTH(kinds)]);
		sigprocmask(SIG_BLOCK, &both, NULL);
		raise(SIGUSR1);
		raise(SIGUSR2);
		sigprocmask(SIG_UNBLOCK, &both, NULL);
	}
}

static long nested_and_simultaneous(void)
{
	raise_in_every_way();
	use_stack(signal_stack, 0);
	raise_in_every_way();
	return 0;
}

static long disarmed(void)
{
	stack_t after;

	use_stack(signal_stack, (int)AUTODISARM);
	handle(SIGUSR1, describe_around_another, SA_ONSTACK);
	handle(SIGUSR2, describe, SA_ONSTACK);
	raise(SIGUSR1);
	raise(SIGUSR1);
	culprit(DELAY_S);
	sigaltstack(NULL, &after);
	return after.ss_flags;
}

static long masks_of_waits(void)
{
	sigset_t outside;
	sigset_t inside;

	sigemptyset(&outside);
	sigaddset(&outside, SIGUSR1);
	sigaddset(&outside, SIGHUP);
	sigemptyset(&inside);
	sigaddset(&inside, SIGTERM);
	sigprocmask(SIG_SETMASK, &outside, NULL);
	handle(SIGUSR1, describe, SA_ONSTACK);
	raise(SIGUSR1);
	sigsuspend(&inside);
	raise(SIGUSR1);
	ppoll(NULL, 0, NULL, &inside);
	raise(SIGUSR1);
	pselect(0, NULL, NULL, NULL, NULL, &inside);
	culprit(DELAY_S);
	return 0;
}

static void plain_handler(int number)
{
	printf("%d ", number);
}

static void print_action(void)
{
	struct sigaction action;

	sigaction(SIGUSR1, NULL, &action);
	printf("%d %d %x", action.sa_handler == plain_handler, action.sa_handler == SIG_DFL,
	       action.sa_flags);
	print_set(&action.sa_mask);
}

static long old_actions(void)
{
	struct sigaction action = {.sa_handler = plain_handler,
				   .sa_flags = SA_ONSTACK | SA_RESETHAND};
	void *bare[4];

	sigaddset(&action.sa_mask, SIGHUP);
	sigaddset(&action.sa_mask, SIGKILL);
	sigaction(SIGUSR1, &action, NULL);
	print_action();
	syscall(SYS_rt_sigaction, SIGUSR1, NULL, bare, 8);
	printf("%d %p %p\n", bare[0] == plain_handler, bare[1], bare[3]);
	raise(SIGUSR1);
	print_action();
	sigaction(SIGUSR1, &action, NULL);
	culprit(DELAY_S);
	return signal(SIGUSR1, SIG_IGN) == plain_handler;
}

static void use_much_stack(int number, siginfo_t *info, void *context)
{
	volatile char report[1 << 20];

	(void)info, (void)context;
	for (size_t i = sizeof(report); i-- > 0;)
		report[i] = (char)number;
	culprit(DELAY_S);
}

static long large_handler(void)
{
	handle(SIGUSR1, use_much_stack, SA_ONSTACK);
	return raise(SIGUSR1);
}

static void jump_out(int number, siginfo_t *info, void *context)
{
	(void)info, (void)context;
	siglongjmp(escape, number);
}

static REAL_CALL long descend(volatile char *above) /* NOLINT(misc-no-recursion) */
{
	volatile char frame[4096];

	frame[0] = above[0];
	return frame[0] ? 0 : descend(frame) + frame[1];
}

/* The signal stack lies above the frame that the handler jumps to. */
static REAL_CALL int overflow(void)
{
	int number = sigsetjmp(escape, 1);

	return number ? number : (int)descend("");
}

static long overflows(void)
{
	char memory[STACK_BYTES];
	long total = 0;

	use_stack(memory, 0);
	handle(SIGSEGV, jump_out, SA_ONSTACK);
	for (int i = 0; i < 3; i++)
		total += overflow();
	culprit(DELAY_S);
	use_stack(NULL, SS_DISABLE);
	return total;
}

static long overflows_with_no_stack(void)
{
	handle(SIGSEGV, jump_out, SA_ONSTACK);
	return overflow();
}

static void count_frames(int number, siginfo_t *info, void *context)
{
	void *frames[32];

	(void)number, (void)info;
	printf("%d ", backtrace(frames, LENGTH(frames)));
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGHUP);
}

static void *walk_from_handler(void *unused)
{
	void *frames[32];
	sigset_t mask;

	printf("%d ", -backtrace(frames, LENGTH(frames)));
	raise(SIGUSR1);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	print_set(&mask);
	return unused;
}

static long walks_its_stack(void)
{
	handle(SIGUSR1, count_frames, 0);
	walk_from_handler(NULL);
	handle(SIGUSR1, count_frames, SA_ONSTACK);
	walk_from_handler(NULL);
	use_stack(signal_stack, 0);
	walk_from_handler(NULL);
	culprit(DELAY_S);
	return 0;
}

static ucontext_t contexts[2];
static volatile int switches;

static void switch_contexts(int number, siginfo_t *info, void *context)
{
	int from = switches++ % 2;

	(void)number, (void)info, (void)context;
	swapcontext(&contexts[from], &contexts[!from]);
}

/* Its sum lives in a vector register, which each signal's frame has to bring back. */
static void add_up(void)
{
	int until = switches + 20;
	double sum = 0;
	long steps = 0;

	for (; switches < until; steps++)
		sum += 0.5;
	CHECK(sum == (double)steps / 2);
}

static void add_up_for_ever(void)
{
	for (;;)
		add_up();
}

static long preempts_coroutines(void)
{
	getcontext(&contexts[1]);
	contexts[1].uc_stack = (stack_t){signal_stack, 0, STACK_BYTES};
	makecontext(&contexts[1], add_up_for_ever, 0);
	handle(SIGALRM, switch_contexts, SA_ONSTACK);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
	for (int i = 0; i < 5; i++)
		add_up();
	signal(SIGALRM, SIG_IGN);
	culprit(DELAY_S);
	return 0;
}

static long bare_sigaltstack(void)
{
	stack_t old;

	syscall(SYS_sigaltstack, &(stack_t){signal_stack, 0, STACK_BYTES}, &old);
	culprit(DELAY_S);
	for (size_t i = 0; i < STACK_BYTES; i++)
		CHECK(signal_stack[i] == 0);
	handle(SIGUSR1, describe, SA_ONSTACK);
	raise(SIGUSR1);
	return old.ss_flags;
}

RUN_SCENARIOS(SCENARIO(nested_and_simultaneous), SCENARIO(disarmed), SCENARIO(masks_of_waits),
	      SCENARIO(old_actions), SCENARIO(large_handler), SCENARIO(overflows),
	      SCENARIO(overflows_with_no_stack), SCENARIO(walks_its_stack),
	      SCENARIO(preempts_coroutines), SCENARIO(bare_sigaltstack))
