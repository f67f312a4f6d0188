/* Wrappers that leave no frame, for functions with any number of arguments or with a new stack. */
#ifndef QPROF_RUNTIME_FORWARD_H
#define QPROF_RUNTIME_FORWARD_H

#include "lib/runtime/base.h"

/* Sees the integer arguments that came in registers, and returns the function that gets the call.
 */
typedef void *forward_chooser(const uint64_t *arguments, const struct caller *caller);

#if defined(__x86_64__)
#define FORWARD_INSTRUCTIONS(chooser)                                                              \
	"endbr64\n"                                                                                \
	"sub $88, %rsp\n.cfi_adjust_cfa_offset 88\n"                                               \
	"mov %rdi, 0(%rsp)\nmov %rsi, 8(%rsp)\nmov %rdx, 16(%rsp)\nmov %rcx, 24(%rsp)\n"           \
	"mov %r8, 32(%rsp)\nmov %r9, 40(%rsp)\nmov %rax, 48(%rsp)\n"                               \
	"mov 88(%rsp), %rax\nmov %rax, 56(%rsp)\n"                                                 \
	"lea 96(%rsp), %rax\nmov %rax, 64(%rsp)\n"                                                 \
	"mov %rbp, 72(%rsp)\n"                                                                     \
	"mov %rsp, %rdi\nlea 56(%rsp), %rsi\n"                                                     \
	"call " #chooser "\n"                                                                      \
	"mov %rax, %r11\n"                                                                         \
	"mov 0(%rsp), %rdi\nmov 8(%rsp), %rsi\nmov 16(%rsp), %rdx\nmov 24(%rsp), %rcx\n"           \
	"mov 32(%rsp), %r8\nmov 40(%rsp), %r9\nmov 48(%rsp), %rax\n"                               \
	"add $88, %rsp\n.cfi_adjust_cfa_offset -88\n"                                              \
	"jmp *%r11\n"
#else
#define FORWARD_INSTRUCTIONS(chooser)                                                              \
	"hint 34\n"                                                                                \
	"stp x29, x30, [sp, -112]!\n.cfi_adjust_cfa_offset 112\n"                                  \
	".cfi_offset 29, -112\n.cfi_offset 30, -104\n"                                             \
	"stp x0, x1, [sp, 16]\nstp x2, x3, [sp, 32]\nstp x4, x5, [sp, 48]\nstp x6, x7, [sp, 64]\n" \
	"add x9, sp, 112\nstp x30, x9, [sp, 80]\nstr x29, [sp, 96]\n"                              \
	"add x0, sp, 16\nadd x1, sp, 80\n"                                                         \
	"bl " #chooser "\n"                                                                        \
	"mov x16, x0\n"                                                                            \
	"ldp x0, x1, [sp, 16]\nldp x2, x3, [sp, 32]\nldp x4, x5, [sp, 48]\nldp x6, x7, [sp, 64]\n" \
	"ldp x29, x30, [sp], 112\n.cfi_adjust_cfa_offset -112\n"                                   \
	".cfi_restore 29\n.cfi_restore 30\n"                                                       \
	"br x16\n"
#endif

/* Exports `symbol`, which jumps to what `chooser` returns. Floating-point arguments are lost. */
#define DEFINE_FORWARDER(symbol, chooser)                                                          \
	__attribute__((used, visibility("hidden"))) forward_chooser chooser;                       \
	__asm__(".pushsection .text\n.p2align 4\n.globl " #symbol "\n.type " #symbol               \
		", %function\n" #symbol ":\n.cfi_startproc\n" FORWARD_INSTRUCTIONS(                \
			chooser) ".cfi_endproc\n.size " #symbol ", . - " #symbol "\n.popsection")

#endif
