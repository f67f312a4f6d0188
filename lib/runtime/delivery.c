/*
 * The kernel puts the frame of an SA_ONSTACK signal on the library's stack, and calls an entry here
 * with every signal blocked. That moves the frame to where the kernel would have put it, sets the
 * mask that the handler would have had, and jumps to the handler. Nothing of the library's is left
 * under it, so it may return, jump out, switch contexts or walk its stack as ever.
 */
#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/handlers.h"
#include "lib/runtime/signal_stack.h"
#include "lib/runtime/waiting_mask.h"

#include <ucontext.h>

#define KERNEL_SS_AUTODISARM (1U << 31)
/* Of the saved vector registers. */
#define FRAME_ALIGNMENT 64
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

/* What an entry pushes just below the frame, and reads back from below the moved one. */
struct delivery {
	uint64_t signal;
	siginfo_t *info;
	ucontext_t *context;
	signal_handler *handler; /* the fourth argument of `target` */
	void *target;
	uint64_t mask;
	uint64_t frame_pointer;
#if defined(__aarch64__)
	uint64_t return_address;
#endif
};

__attribute__((used, visibility("hidden"))) struct delivery *
delivery_prepare(struct delivery *delivery, uint32_t index);

#if defined(__x86_64__)
#define ENTRY_INSTRUCTIONS "endbr64\nmov $entry_index, %ecx\njmp deliver\n"
#define DELIVER_INSTRUCTIONS                                                                       \
	"sub $56, %rsp\n.cfi_adjust_cfa_offset 56\n"                                               \
	"mov %rdi, 0(%rsp)\nmov %rsi, 8(%rsp)\nmov %rdx, 16(%rsp)\n"                               \
	"mov %rsp, %rdi\nmov %ecx, %esi\n"                                                         \
	"call delivery_prepare\n"                                                                  \
	"mov %rax, %rsp\n"                                                                         \
	"mov $14, %eax\nmov $2, %edi\nlea 40(%rsp), %rsi\nxor %edx, %edx\nmov $8, %r10d\n"         \
	"syscall\n"                                                                                \
	"mov 0(%rsp), %rdi\nmov 8(%rsp), %rsi\nmov 16(%rsp), %rdx\nmov 24(%rsp), %rcx\n"           \
	"mov 32(%rsp), %r11\n"                                                                     \
	"add $56, %rsp\n.cfi_adjust_cfa_offset -56\n"                                              \
	"jmp *%r11\n"

static bool is_from_kernel(const struct delivery *delivery)
{
	return (char *)delivery->context == (char *)(delivery + 1) + sizeof(void *);
}

static uint64_t interrupted_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

static long interrupted_result(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RAX];
}

static void shift_inner_pointers(struct delivery *moved, int64_t shift)
{
	mcontext_t *machine = &moved->context->uc_mcontext;

	if (machine->fpregs)
		machine->fpregs = (void *)((char *)machine->fpregs + shift);
}
#else
#define ENTRY_INSTRUCTIONS "hint 34\nmov w3, entry_index\nb deliver\n"
#define DELIVER_INSTRUCTIONS                                                                       \
	"sub sp, sp, 64\n.cfi_adjust_cfa_offset 64\n"                                              \
	"stp x29, x30, [sp, 48]\n.cfi_offset 29, -16\n.cfi_offset 30, -8\n"                        \
	"stp x0, x1, [sp]\nstr x2, [sp, 16]\n"                                                     \
	"mov x0, sp\nmov w1, w3\n"                                                                 \
	"bl delivery_prepare\n"                                                                    \
	"mov sp, x0\n"                                                                             \
	"mov x8, 135\nmov x0, 2\nadd x1, sp, 40\nmov x2, 0\nmov x3, 8\n"                           \
	"svc 0\n"                                                                                  \
	"ldp x0, x1, [sp]\nldp x2, x3, [sp, 16]\nldr x16, [sp, 32]\n"                              \
	"ldp x29, x30, [sp, 48]\n.cfi_restore 29\n.cfi_restore 30\n"                               \
	"add sp, sp, 64\n.cfi_adjust_cfa_offset -64\n"                                             \
	"br x16\n"

static bool is_from_kernel(const struct delivery *delivery)
{
	return (void *)delivery->info == delivery + 1 &&
	       (void *)delivery->context == delivery->info + 1;
}

static uint64_t interrupted_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

static long interrupted_result(const ucontext_t *context)
{
	return (long)context->uc_mcontext.regs[0];
}

static void shift_inner_pointers(struct delivery *moved, int64_t shift)
{
	struct _aarch64_ctx *record = (void *)moved->context->uc_mcontext.__reserved;

	moved->frame_pointer += shift;
	for (; record->magic; record = (void *)((char *)record + record->size)) {
		if (record->magic == EXTRA_MAGIC)
			((struct extra_context *)record)->datap += shift;
	}
}
#endif

_Static_assert(HANDLER_ENTRY_BYTES == 1 << 4, "each entry is aligned to this");

/* clang-format off */
__asm__(".pushsection .text\n.p2align 4\n"
	".globl handler_entries\n.hidden handler_entries\n.type handler_entries, %function\n"
	"handler_entries:\n.cfi_startproc\n"
	".set entry_index, 0\n.rept " TEXT(MAX_HANDLERS) "\n"
	ENTRY_INSTRUCTIONS
	".p2align 4\n.set entry_index, entry_index + 1\n.endr\n"
	"deliver:\n" DELIVER_INSTRUCTIONS
	".cfi_endproc\n.size handler_entries, . - handler_entries\n.popsection");
/* clang-format on */

static uint64_t top_of(const struct signal_stack *ours)
{
	return (uint64_t)ours->bytes + SIGNAL_STACK_BYTES;
}

static struct delivery *move_below(struct delivery *delivery, const struct signal_stack *ours,
				   uint64_t top)
{
	int64_t shift = (int64_t)((top & -FRAME_ALIGNMENT) - top_of(ours));
	struct delivery *moved = (void *)((char *)delivery + shift);

	copy_words(moved, delivery, top_of(ours) - (uint64_t)delivery);
	/* The compiler must not take the copy's words and its fields for different things. */
	SIGNAL_FENCE();
	moved->info = (void *)((char *)moved->info + shift);
	moved->context = (void *)((char *)moved->context + shift);
	shift_inner_pointers(moved, shift);
	return moved;
}

/* From now on the thread's ticks use the program's stack, as Go's own signals do at any time. */
static void run_on_installed(int signal, siginfo_t *info, void *context, signal_handler *handler)
{
	raw_syscall(SYS_sigaltstack, &((ucontext_t *)context)->uc_stack, NULL);
	handler(signal, info, context);
}

static void run_disarmed(int signal, siginfo_t *info, void *context, signal_handler *handler)
{
	stack_t armed = signal_stack->programs;

	signal_stack->programs = (stack_t){.ss_flags = SS_DISABLE};
	handler(signal, info, context);
	/* It may have gone on in another thread. */
	SIGNAL_FENCE();
	if (signal_stack)
		signal_stack->programs = armed;
}

static struct delivery *move_to_programs_stack(struct delivery *delivery,
					       const struct signal_stack *ours, uint64_t sp)
{
	const stack_t *programs = &ours->programs;
	uint64_t low = (uint64_t)programs->ss_sp;
	uint64_t top = signal_stack_programs_holds(ours, sp) ? sp - RED_ZONE_BYTES
							     : low + programs->ss_size;

	/* The kernel would kill the program. */
	if ((top & -FRAME_ALIGNMENT) < low + top_of(ours) - (uint64_t)delivery)
		return delivery;
	if (LOAD(has_go_runtime)) {
		delivery->context->uc_stack = *programs;
		delivery->target = run_on_installed;
	} else if (programs->ss_flags & KERNEL_SS_AUTODISARM) {
		delivery->target = run_disarmed;
	}
	return move_below(delivery, ours, top);
}

/* Go would have given the thread a stack, unless it never ran there; it took the library's. */
static bool stays_with_go(const struct handler *handler, uint64_t sp)
{
	const struct thread *self = local.thread;

	return LOAD(has_go_runtime) &&
	       (handler_is_like_gos(handler) || !thread_owns_stack(self, sp) ||
		!thread_owns_stack(self, sp - SIGNAL_STACK_BYTES));
}

static uint64_t mask_for(const struct handler *handler, int signal, const ucontext_t *context)
{
	uint64_t mask = first_signals(&context->uc_sigmask);

	if (interrupted_result(context) == -EINTR)
		waiting_mask_take(interrupted_sp(context), &mask);
	if (!(handler->flags & SA_NODEFER))
		mask |= SIGNAL_BIT(signal);
	/* Its stack may be the kernel's alternate one, and have no room for a second frame. */
	if (LOAD(has_go_runtime) && handler_is_like_gos(handler))
		mask |= SIGNAL_BIT(GLIBC_SETXID_SIGNAL);
	return mask | handler->mask;
}

struct delivery *delivery_prepare(struct delivery *delivery, uint32_t index)
{
	const struct handler *handler = &handlers[index];
	const struct signal_stack *ours = signal_stack;

	delivery->target = delivery->handler = handler->function;
	/* A handler that learnt of this entry from the kernel may pass a signal on to it. */
	if (!is_from_kernel(delivery)) {
		raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &delivery->mask, sizeof(uint64_t));
		return delivery;
	}

	uint64_t sp = interrupted_sp(delivery->context);

	delivery->mask = mask_for(handler, (int)delivery->signal, delivery->context);
	if (!ours || !signal_stack_holds(ours, (uint64_t)delivery) || signal_stack_holds(ours, sp))
		return delivery;
	if (!ours->programs.ss_size)
		return stays_with_go(handler, sp) ? delivery
						  : move_below(delivery, ours, sp - RED_ZONE_BYTES);
	return move_to_programs_stack(delivery, ours, sp);
}
