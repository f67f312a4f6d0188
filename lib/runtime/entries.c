/*
 * What gcc's -pg calls as a function is entered. It comes after inlining and has no counterpart at
 * the exit, so it only counts, and stacks are sampled. The symbol has a version of its own: a
 * program that was linked for gprof keeps libc's.
 */
#include "lib/runtime/counters.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"

#define FOR_ASSEMBLY __attribute__((used))

/*
 * The loader runs ifunc resolvers before thread-local storage is filled. Every module that can call
 * here needs this library, so its constructors come after the one that sets this.
 */
static FOR_ASSEMBLY bool is_counting;

static __attribute__((constructor)) void start_counting(void)
{
	process_start();
	is_counting = region;
}

static FOR_ASSEMBLY NOINLINE void count_entry(uint64_t callee, uint64_t tag)
{
	struct thread *self = thread_self();

	if (!self)
		return;

	struct counter_row *row = counters_row(self, callee, tag);
	bool is_hot = counters_row_is_hot(row);

	STORE(row->count, row->count + 1);
	if (is_hot)
		counters_spread(self, callee, tag);
}

#if defined(__x86_64__)

/* clang-format off */
/* The assembly has these as numbers, and repeats counters_probe() and counters_row_is_hot(). */
_Static_assert(offsetof(struct local, thread) == 56 && offsetof(struct thread, counters) == 24 &&
		       offsetof(struct open_table, rows) == 0 &&
		       offsetof(struct open_table, last_offset) == 8,
	       "the way to the table");
_Static_assert(offsetof(struct counter_row, tag) == 8 && offsetof(struct counter_row, count) == 16 &&
		       sizeof(struct counter_row) == 32 && MAX_PROBES == 128 &&
		       ROW_ENTRY_TAG(0) == 0x0b00000000000000,
	       "a row");

#if defined(__CET__)
#define BRANCH_TARGET "endbr64\n"
#else
#define BRANCH_TARGET ""
#endif

/*
 * -mfentry calls this before the prologue, so every register but r11 may hold an argument. Until
 * the row is known to be new, what it needs of the others is kept in the red zone.
 */
WRAP_VERSION(wrap_fentry, "__fentry__@@QPROF_1");
__asm__(".pushsection .text.hot, \"ax\", @progbits\n"
	".globl wrap_fentry\n"
	".type wrap_fentry, @function\n"
	".p2align 6\n"
	"wrap_fentry:\n"
	".cfi_startproc\n" BRANCH_TARGET
	"	cmpb $0, is_counting(%rip)\n"
	"	je 2f\n"
	"	mov %rax, -8(%rsp)\n"
	"	mov %rcx, -16(%rsp)\n"
	"	mov local@gottpoff(%rip), %r11\n"
	"	mov %fs:56(%r11), %r11\n"
	"	mov 24(%r11), %r11\n"
	"	movabs $0x0b00000000000000, %rcx\n"
	"	or 8(%rsp), %rcx\n"
	"	mov (%rsp), %rax\n"
	"	lea (%rax, %rcx, 8), %rax\n"
	"	imul $0x61c88647, %rax, %rax\n"
	"	shr $27, %rax\n"
	"	and 8(%r11), %rax\n"
	"	add (%r11), %rax\n"
	"	cmp 8(%rax), %rcx\n"
	"	jne 3f\n"
	"	mov (%rsp), %rcx\n"
	"	cmp (%rax), %rcx\n"
	"	jne 3f\n"
	"	addq $1, 16(%rax)\n"
	"	mov -8(%rsp), %rax\n"
	"	mov -16(%rsp), %rcx\n"
	"2:	ret\n"

	/* Not in its first place. A nested function has pushed r10, and pops it next. */
	"3:	mov %rdi, -24(%rsp)\n"
	"	mov %rsi, -32(%rsp)\n"
	"	mov %rdx, -40(%rsp)\n"
	"	mov (%rsp), %rdi\n"
	"	mov 8(%rsp), %rcx\n"
	"	cmp %r10, %rcx\n"
	"	je 8f\n"
	"4:	movabs $0x0b00000000000000, %rsi\n"
	"	or %rcx, %rsi\n"
	"	lea (%rdi, %rsi, 8), %rcx\n"
	"	imul $0x61c88647, %rcx, %rcx\n"
	"	shr $27, %rcx\n"
	"	mov $128, %edx\n"
	"5:	and 8(%r11), %rcx\n"
	"	mov (%r11), %rax\n"
	"	cmp (%rax, %rcx), %rdi\n"
	"	jne 7f\n"
	"	cmp 8(%rax, %rcx), %rsi\n"
	"	jne 7f\n"
	"	cmpw $-1, 16(%rax, %rcx)\n"
	"	je 9f\n"
	"	addq $1, 16(%rax, %rcx)\n"
	"6:	mov -24(%rsp), %rdi\n"
	"	mov -32(%rsp), %rsi\n"
	"	mov -40(%rsp), %rdx\n"
	"	mov -8(%rsp), %rax\n"
	"	mov -16(%rsp), %rcx\n"
	"	ret\n"
	"7:	cmpq $0, (%rax, %rcx)\n"
	"	je 9f\n"
	"	add $32, %rcx\n"
	"	dec %edx\n"
	"	jnz 5b\n"
	"	jmp 9f\n"
	"8:	cmpw $0x5a41, (%rdi)\n"
	"	cmove 16(%rsp), %rcx\n"
	"	jmp 4b\n"

	/* New or hot, unless the thread can have no table. */
	"9:	cmpq $0, region(%rip)\n"
	"	je 6b\n"
	"	mov is_unattachable@gottpoff(%rip), %rax\n"
	"	cmpb $0, %fs:(%rax)\n"
	"	je 10f\n"
	"	mov local@gottpoff(%rip), %rax\n"
	"	lea detached(%rip), %rcx\n"
	"	cmp %fs:56(%rax), %rcx\n"
	"	je 6b\n"
	"10:	sub $40, %rsp\n"
	".cfi_adjust_cfa_offset 40\n"
	"	call count_new_entry\n"
	"	add $40, %rsp\n"
	".cfi_adjust_cfa_offset -40\n"
	"	jmp 6b\n"
	".cfi_endproc\n"
	".size wrap_fentry, . - wrap_fentry\n"

	/*
	 * Calls count_entry(), which may reach libc's vector code. As in the loader's own trampoline,
	 * the vector registers are saved by xsave where there is one.
	 */
	".type count_new_entry, @function\n"
	"count_new_entry:\n"
	".cfi_startproc\n"
	"	push %rbp\n"
	".cfi_adjust_cfa_offset 8\n"
	".cfi_rel_offset %rbp, 0\n"
	"	mov %rsp, %rbp\n"
	".cfi_def_cfa_register %rbp\n"
	"	push %r8\n"
	"	push %r9\n"
	"	push %r10\n"
	"	cmpq $0, vector_state_bytes(%rip)\n"
	"	jne 1f\n"
	"	call measure_vector_state\n"
	"1:	sub vector_state_bytes(%rip), %rsp\n"
	"	and $-64, %rsp\n"
	"	cmpq $512, vector_state_bytes(%rip)\n"
	"	je 2f\n"
	"	xor %edx, %edx\n"
	".irp offset, 512, 520, 528, 536, 544, 552, 560, 568\n"
	"	mov %rdx, \\offset(%rsp)\n"
	".endr\n"
	"	mov $0x46, %eax\n"
	"	xsave (%rsp)\n"
	"	call count_entry\n"
	"	xor %edx, %edx\n"
	"	mov $0x46, %eax\n"
	"	xrstor (%rsp)\n"
	"	jmp 3f\n"
	"2:	fxsave (%rsp)\n"
	"	call count_entry\n"
	"	fxrstor (%rsp)\n"
	"3:	mov -8(%rbp), %r8\n"
	"	mov -16(%rbp), %r9\n"
	"	mov -24(%rbp), %r10\n"
	"	leave\n"
	".cfi_def_cfa %rsp, 8\n"
	".cfi_restore %rbp\n"
	"	ret\n"
	".cfi_endproc\n"
	".size count_new_entry, . - count_new_entry\n"

	/*
	 * Up to the end of the last part that can hold arguments: SSE, AVX or ZMM_Hi256, which are
	 * the bits of 0x46. It waits for the first call, since cpuid is slow in a virtual machine.
	 */
	".type measure_vector_state, @function\n"
	"measure_vector_state:\n"
	".cfi_startproc\n"
	"	mov %rbx, %r8\n"
	".cfi_register %rbx, %r8\n"
	"	mov $512, %r9d\n"
	"	mov $1, %eax\n"
	"	cpuid\n"
	"	bt $27, %ecx\n"
	"	jnc 1f\n"
	"	mov $576, %r9d\n"
	".irp part, 2, 6\n"
	"	mov $13, %eax\n"
	"	mov $\\part, %ecx\n"
	"	cpuid\n"
	"	add %ebx, %eax\n"
	"	cmp %r9d, %eax\n"
	"	cmova %eax, %r9d\n"
	".endr\n"
	"1:	mov %r9, vector_state_bytes(%rip)\n"
	"	mov %r8, %rbx\n"
	".cfi_restore %rbx\n"
	"	ret\n"
	".cfi_endproc\n"
	".size measure_vector_state, . - measure_vector_state\n"
	".local vector_state_bytes\n"
	".comm vector_state_bytes, 8, 8\n"
	".popsection\n");
/* clang-format on */

#else

/* Here it is an ordinary call, after the prologue. */
EXPORT void wrap_mcount(uint64_t return_address);
WRAP_VERSION(wrap_mcount, "_mcount@@QPROF_1");

FAST_PATH void wrap_mcount(uint64_t return_address)
{
	if (unlikely(!is_counting))
		return;

	uint64_t tag = ROW_ENTRY_TAG(return_address);
	struct counter_row *row = counters_peek(local.thread, CALL_SITE, tag);

	if (likely(row))
		row->count++;
	else
		count_entry(CALL_SITE, tag);
}

#endif
