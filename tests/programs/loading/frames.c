/* Counts an event below frames whose unwind information is odd, wrong or missing. */
#include "tests/programs/unharmed/unharmed.h"

#include <qprof.h>

static REAL_CALL void innermost(void)
{
	qprof_count("walks", 1);
}

static REAL_CALL void growing(int bytes)
{
	volatile char room[bytes];

	room[0] = 0;
	innermost();
	room[0]++;
}

static REAL_CALL void realigned(int bytes)
{
	_Alignas(256) volatile char aligned[8] = {0};
	volatile char room[bytes];

	room[0] = 0;
	growing(bytes);
	room[0] = aligned[0];
}

static REAL_CALL long odd(void)
{
	realigned(100 + getpid() % 2);
	NO_TAIL_CALL();
	return 0;
}

#if defined(__x86_64__)
#define CALL_ARGUMENT "push %rbp\nmov $8, %ebp\ncall *%rdi\npop %rbp\nret\n"
#else
#define CALL_ARGUMENT "stp x29, x30, [sp, -16]!\nmov x29, 8\nblr x0\nldp x29, x30, [sp], 16\nret\n"
#endif
#define THROUGH(name, begin, end)                                                                  \
	void name(void (*function)(void));                                                         \
	__asm__(".pushsection .text\n.p2align 2\n" #name ":\n" begin "\n" CALL_ARGUMENT end        \
		"\n.popsection")
#define MISDESCRIBED(name, rules) THROUGH(name, ".cfi_startproc\n" rules, ".cfi_endproc")

THROUGH(undescribed, "", "");
MISDESCRIBED(far_above, ".cfi_def_cfa_offset 0x7ffffff0");
MISDESCRIBED(no_progress, ".cfi_def_cfa_offset 0");
/* One that the linker knows, or it would leave out the index of all functions. */
MISDESCRIBED(unknown_instruction, ".cfi_escape 0x1d, 0, 0, 0, 0, 0, 0, 0, 0");
MISDESCRIBED(nothing_remembered, ".cfi_escape 0x0b");
/* The frame is at the address in the word at fp, or at address 0; then an endless expression. */
MISDESCRIBED(wild_pointer, ".cfi_escape 0x0f, 3, 0x76, 0, 0x06");
MISDESCRIBED(null_pointer, ".cfi_escape 0x0f, 2, 0x30, 0x06");
MISDESCRIBED(endless, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");

static long wrong(void)
{
	void (*const callers[])(void (*)(void)) = {
		undescribed,        far_above,    no_progress,  unknown_instruction,
		nothing_remembered, wild_pointer, null_pointer, endless};

	for (size_t i = 0; i < LENGTH(callers); i++)
		callers[i](innermost);
	return LENGTH(callers);
}

RUN_SCENARIOS(SCENARIO(odd), SCENARIO(wrong))
