/*
 * The timer's signal is SIGSETXID, which glibc keeps for setuid() and hides from the program:
 * sigaction() refuses it, and no mask, sigwait() or signalfd() made through libc includes it. So a
 * thread that blocks "every" signal is still sampled.
 * glibc's handler ignores what a timer sends, and ours passes on everything else.
 *
 * The timer interrupts no system call: see timers_choose_clock().
 */
#include "lib/runtime/capture.h"

#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/region.h"
#include "lib/runtime/signal_stack.h"
#include "lib/runtime/stack_copy.h"
#include "lib/runtime/timers.h"

#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

#define CAPTURE_SIGNAL GLIBC_SETXID_SIGNAL
#define KERNEL_SA_RESTORER 0x04000000

/* In CPU time. Not at once, or every thread would be caught starting. */
#define FIRST_TICK_NS (20 * NS_PER_US)
/*
 * Between fork and exec, a launcher may reset every signal by instructions of its own, after which
 * a tick would kill it. A careful one blocks them all first, and may close many descriptors after.
 */
#define CHILDS_FIRST_TICK_NS (5 * NS_PER_MS)
#define BLOCKED_CHILDS_FIRST_TICK_NS (200 * NS_PER_MS)
#define SELDOM_BLOCKED (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGTERM))

static bool enabled;
static bool awaits_pthread_create;
/* What the kernel would have without the library. */
static struct kernel_sigaction displaced;

#if defined(__x86_64__)
/* Unwinders know a signal frame by exactly these instructions. */
void capture_return(void) __attribute__((visibility("hidden")));
__asm__(".text\nnop\n.type capture_return, @function\ncapture_return:\nmovq $15, %rax\nsyscall\n");
#endif

static void read_registers(struct capture *capture, const mcontext_t *machine)
{
#if defined(__x86_64__)
	static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					 REG_R12, REG_R13, REG_R14, REG_R15};

	for (size_t i = 0; i < sizeof(places); i++)
		capture->registers.general[i] = machine->gregs[places[i]];
	capture->registers.flags = machine->gregs[REG_EFL];
	capture->pc = machine->gregs[REG_RIP];
	capture->sp = machine->gregs[REG_RSP];
	capture->fp = machine->gregs[REG_RBP];
#else
	for (size_t i = 0; i < GENERAL_REGISTERS - 1; i++)
		capture->registers.general[i] = machine->regs[i];
	capture->registers.general[GENERAL_REGISTERS - 1] = machine->sp;
	capture->pc = machine->pc;
	capture->sp = machine->sp;
	capture->fp = machine->regs[29];
	capture->lr = machine->regs[30];
#endif
}

static void take_capture(struct thread *self, const ucontext_t *context)
{
	struct capture *capture = &self->slot->capture;

	/* Acquire: collect_capture() in the sampler has finished with the last one. */
	if (LOAD_ACQUIRE(capture->full))
		return;
	read_registers(capture, &context->uc_mcontext);
	capture->stack = stack_copy(self, &self->capture_buffer, capture->sp);
	capture->time_ns = now_ns();
	capture->top = *local.top;
	capture->transition = *self->current;
	memcpy(capture->held, self->slot->held, sizeof(capture->held));
	/* Release: see collect_capture(). */
	STORE_RELEASE(capture->full, 1);
}

static void pass_on(int signal, siginfo_t *info, void *context)
{
	signal_handler *handler = LOAD(displaced.handler);

	if (is_function(handler)) {
		handler(signal, info, context);
	} else if (!handler) {
		kernel_sigaction(signal, &(struct kernel_sigaction){0}, NULL);
		raw_syscall(SYS_tgkill, raw_syscall(SYS_getpid), raw_syscall(SYS_gettid), signal);
	}
}

static void handle_signal(int signal, siginfo_t *info, void *context)
{
	KEEP_ERRNO;
	struct thread *self = local.thread;

	if (info->si_code != SI_TIMER)
		pass_on(signal, info, context);
	else if (self != &detached)
		take_capture(self, context);
}

void capture_reclaim_signal(void)
{
	struct kernel_sigaction installed = {0};
	struct kernel_sigaction ours = {
		.handler = handle_signal,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
		.mask = EVERY_SIGNAL,
	};

	if (!LOAD(enabled) || !kernel_sigaction(CAPTURE_SIGNAL, NULL, &installed) ||
	    installed.handler == handle_signal)
		return;
#if defined(__x86_64__)
	ours.flags |= KERNEL_SA_RESTORER;
	ours.restorer = capture_return;
#endif
	displaced = installed;
	if (!kernel_sigaction(CAPTURE_SIGNAL, &ours, NULL))
		timers_give_up(LOSS_SANDBOX);
}

bool capture_awaits_glibc(void)
{
	return (uintptr_t)LOAD(displaced.handler) <= (uintptr_t)SIG_IGN;
}

static void give_up_signal(void)
{
	STORE(enabled, false);
	timers_give_up(LOSS_SIGNAL);
	/* This discards the ticks that are on their way. */
	kernel_sigaction(CAPTURE_SIGNAL, &(struct kernel_sigaction){.handler = (void *)SIG_IGN},
			 NULL);
}

bool capture_swap_action(int signal, const struct kernel_sigaction *wanted,
			 struct kernel_sigaction *old)
{
	if (signal != CAPTURE_SIGNAL || !LOAD(enabled) || !region_is_own())
		return false;
	capture_reclaim_signal();

	struct kernel_sigaction before = displaced;

	if (wanted && is_function(wanted->handler) && wanted->handler != before.handler) {
		give_up_signal();
		kernel_sigaction(signal, wanted, NULL);
	} else if (wanted) {
		displaced = *wanted;
	}
	if (old)
		*old = before;
	return true;
}

void capture_note_awaited(const uint64_t *signals)
{
	uint64_t mask = 0;

	if (!signals || !(*signals & SIGNAL_BIT(CAPTURE_SIGNAL)) || !LOAD(enabled) ||
	    !region_is_own())
		return;
	raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
	if (!(mask & SIGNAL_BIT(CAPTURE_SIGNAL)))
		return;
	capture_reclaim_signal();
	give_up_signal();
	kernel_sigaction(CAPTURE_SIGNAL, &displaced, NULL);
}

static void take_signal(void)
{
	handlers_intercept();
	timers_choose_clock();
	timers_follow_limit();
	STORE(enabled, true);
	capture_reclaim_signal();
}

void capture_enable(void)
{
	const struct module *program = modules_find(getauxval(AT_ENTRY));

	awaits_pthread_create = program && !dynamic_mentions(&program->elf, "__libc_start_main");
	if (awaits_pthread_create)
		region_count_loss(LOSS_RUNTIME);
	else
		take_signal();
}

void capture_note_pthread_create(void)
{
	/* Relaxed: only the first thread can find it set. */
	if (!LOAD(awaits_pthread_create) || !region)
		return;
	STORE(awaits_pthread_create, false);
	STORE(region->losses[LOSS_RUNTIME], 0);
	take_signal();
	if (local.thread != &detached)
		capture_begin(local.thread);
}

void capture_begin(struct thread *self)
{
	if (LOAD(enabled))
		timer_begin(self, CAPTURE_SIGNAL, FIRST_TICK_NS);
}

void capture_begin_after_fork(struct thread *self)
{
	uint64_t mask = 0;

	if (!enabled)
		return;
	raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
	timer_begin(self, CAPTURE_SIGNAL,
		    (mask & SELDOM_BLOCKED) == SELDOM_BLOCKED ? BLOCKED_CHILDS_FIRST_TICK_NS
							      : CHILDS_FIRST_TICK_NS);
}

void capture_end(struct thread *self)
{
	timer_end(self);
	signal_stack_withdraw();
}
