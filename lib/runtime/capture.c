/*
 * The timer's signal is SIGSETXID, which glibc keeps for setuid() and hides from the program:
 * sigaction() refuses it, and no mask, sigwait() or signalfd() made through libc includes it. So a
 * thread that blocks "every" signal is still sampled, and no signal function needs a wrapper.
 * glibc's handler ignores what a timer sends, and ours passes on everything else.
 *
 * A CPU-time timer fires as its thread returns to user mode, so it interrupts no system call.
 */
#include "lib/runtime/capture.h"

#include "lib/runtime/real.h"
#include "lib/runtime/region.h"
#include "lib/runtime/signal_stack.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#define CAPTURE_SIGNAL 33
/* Shorter than any kernel's tick, which is when such timers are checked. */
#define TIMER_PERIOD_NS (900 * NS_PER_US)
#define FIRST_BUFFER_BYTES (16U << 10)
#define RED_ZONE_BYTES 128
#define KERNEL_SA_RESTORER 0x04000000

struct kernel_sigaction {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static bool enabled;
static void (*libc_handler)(int, siginfo_t *, void *);

#if defined(__x86_64__)
/* Unwinders know a signal frame by exactly these instructions. */
void capture_return(void) __attribute__((visibility("hidden")));
__asm__(".text\nnop\n.type capture_return, @function\ncapture_return:\nmovq $15, %rax\nsyscall\n");
#endif

static void read_registers(struct capture *capture, const mcontext_t *machine)
{
#if defined(__x86_64__)
	capture->pc = machine->gregs[REG_RIP];
	capture->sp = machine->gregs[REG_RSP];
	capture->fp = machine->gregs[REG_RBP];
#else
	capture->pc = machine->pc;
	capture->sp = machine->sp;
	capture->fp = machine->regs[29];
	capture->lr = machine->regs[30];
#endif
}

static void grow_buffer(struct thread *self, size_t wanted)
{
	uint32_t capacity = FIRST_BUFFER_BYTES;
	uint32_t page;

	while (capacity < wanted && capacity < MAX_CAPTURE_BYTES)
		capacity *= 4;
	if (capacity <= self->capture_capacity)
		return;

	uint8_t *buffer = region_allocate(capacity, &page);

	if (buffer) {
		self->capture_buffer = buffer;
		self->capture_capacity = capacity;
		self->slot->capture.page = page;
	}
}

/* Not memcpy(): a sanitizer would object to reading the padding between the program's variables. */
static void copy_words(uint64_t *to, const volatile uint64_t *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
}

static void copy_stack(struct thread *self, struct capture *capture)
{
	/* Beyond its own bounds, reading the stack could fault: then only the pc is known. */
	uint64_t sp = capture->sp;
	uint64_t low = (sp - RED_ZONE_BYTES) & ~7ULL;
	size_t bytes = 0;

	if (thread_owns_stack(self, low) && thread_owns_stack(self, sp)) {
		/* The shadow stack has everything above its top function's frame. */
		uint64_t high = self->stack_high;
		uint64_t known = local.top->sp;

		if (known >= sp && known < high - 2 * REGION_PAGE_BYTES)
			high = known + 2 * REGION_PAGE_BYTES;
		bytes = high - low;
	}
	if (bytes > self->capture_capacity)
		grow_buffer(self, bytes);
	if (bytes > self->capture_capacity)
		bytes = self->capture_capacity;
	copy_words((uint64_t *)self->capture_buffer, (uint64_t *)low, bytes / sizeof(uint64_t));
	capture->stack_address = low;
	capture->stack_bytes = bytes;
}

static void take_capture(struct thread *self, const ucontext_t *context)
{
	struct capture *capture = &self->slot->capture;

	/* Acquire: collect_capture() in the sampler has finished with the last one. */
	if (LOAD_ACQUIRE(capture->full))
		return;
	read_registers(capture, &context->uc_mcontext);
	copy_stack(self, capture);
	capture->time_ns = now_ns();
	capture->top = *local.top;
	capture->transition = *self->current;
	memcpy(capture->held, self->slot->held, sizeof(capture->held));
	/* Release: see collect_capture(). */
	STORE_RELEASE(capture->full, 1);
}

static void handle_signal(int signal, siginfo_t *info, void *context)
{
	KEEP_ERRNO;
	struct thread *self = local.thread;

	if (info->si_code != SI_TIMER) {
		if (LOAD(libc_handler))
			LOAD(libc_handler)(signal, info, context);
	} else if (self != &detached) {
		take_capture(self, context);
	}
}

void capture_reclaim_signal(void)
{
	struct kernel_sigaction installed = {0};
	struct kernel_sigaction ours = {
		.handler = handle_signal,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
		.mask = UINT64_MAX,
	};

	if (!enabled)
		return;
#if defined(__x86_64__)
	ours.flags |= KERNEL_SA_RESTORER;
	ours.restorer = capture_return;
#endif
	raw_syscall(SYS_rt_sigaction, CAPTURE_SIGNAL, NULL, &installed, sizeof(ours.mask));
	if (installed.handler == handle_signal)
		return;
	if (installed.flags & SA_SIGINFO)
		STORE(libc_handler, installed.handler);
	enabled =
		raw_syscall(SYS_rt_sigaction, CAPTURE_SIGNAL, &ours, NULL, sizeof(ours.mask)) == 0;
}

void capture_enable(void)
{
	enabled = true;
	capture_reclaim_signal();
}

void capture_begin(struct thread *self)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = CAPTURE_SIGNAL};
	struct itimerspec period = {{0, TIMER_PERIOD_NS}, {0, 1}};
	int timer = 0;

	self->timer = 0;
	if (!enabled)
		return;
	event._sigev_un._tid = (int)self->tid;
	if (!signal_stack_provide(self) ||
	    raw_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0) {
		region_count_loss(LOSS_TIMERS);
		return;
	}
	self->timer = timer + 1;
	/* The first expiry is soon but not at once, or every thread would be caught starting. */
	period.it_value.tv_nsec = 20 * NS_PER_US;
	raw_syscall(SYS_timer_settime, timer, 0, &period, NULL);
}

void capture_end(struct thread *self)
{
	if (self->timer)
		raw_syscall(SYS_timer_delete, self->timer - 1);
	self->timer = 0;
	signal_stack_withdraw(self);
}

#if __GLIBC_PREREQ(2, 34)
EXPORT __typeof__(timer_create) wrap_timer_create;
WRAP_VERSION(wrap_timer_create, "timer_create@@GLIBC_2.34");
DECLARE_REAL_VERSION(timer_create, timer_create, "GLIBC_2.34");

/* For SIGEV_THREAD it makes a thread out of sight, which may be the process's first. */
int wrap_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	int result = REAL(timer_create)(clock, event, timer);

	capture_reclaim_signal();
	return result;
}
#endif
