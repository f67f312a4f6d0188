/*
 * MPI's blocking calls. Libraries and languages disagree about the types, but every argument is a
 * pointer or an integer, so one wrapper passes on as many words as the longest call has. Each
 * function that the program imports gets an entry of its own, which tells the wrapper its number.
 */
#include "lib/runtime/imports.h"
#include "synch/lock.h"
#include "synch/mpi/calls.h"

#include <string.h>

/* A library has about 250 such functions in C, and a tool in front of it as many again. */
#define ENTRY_COUNT 1024
#define ENTRY_BYTES 16

/* The number travels in a floating-point register, which leaves the arguments where they are. */
#if defined(__x86_64__)
#define ENTRY_INSTRUCTIONS "endbr64\nmov $.Lmpi_number, %eax\njmp .Lmpi_enter\n"
#define ENTER_INSTRUCTIONS "pxor %xmm0, %xmm0\ncvtsi2sd %eax, %xmm0\njmp mpi_call_waiting\n"
#else
#define ENTRY_INSTRUCTIONS "hint 34\nmov w9, .Lmpi_number\nb .Lmpi_enter\n"
#define ENTER_INSTRUCTIONS "scvtf d0, w9\nb mpi_call_waiting\n"
#endif

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)
#define ALIGN_ENTRY ".balign " TEXT(ENTRY_BYTES) "\n"

/* clang-format off */
__asm__(".pushsection .text\n" ALIGN_ENTRY
	".globl mpi_entries\n.hidden mpi_entries\n.type mpi_entries, %function\n"
	"mpi_entries:\n.cfi_startproc\n"
	".set .Lmpi_number, 0\n"
	".rept " TEXT(ENTRY_COUNT) "\n"
	ENTRY_INSTRUCTIONS ALIGN_ENTRY
	".set .Lmpi_number, .Lmpi_number + 1\n"
	".endr\n"
	".Lmpi_enter:\n" ENTER_INSTRUCTIONS
	".cfi_endproc\n.size mpi_entries, . - mpi_entries\n.popsection");
/* clang-format on */

extern char mpi_entries[ENTRY_COUNT][ENTRY_BYTES] __attribute__((visibility("hidden")));

/* Fortran's MPI_Sendrecv has thirteen. */
#define WORDS                                                                                      \
	long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,    \
		long l, long m

typedef int mpi_function(WORDS);

static struct imported_call {
	mpi_function *real; /* set last */
	struct mpi_call call;
} imported[ENTRY_COUNT];

static uint32_t imported_count;

__attribute__((used)) int mpi_call_waiting(WORDS, double number);

int mpi_call_waiting(WORDS, double number)
{
	const struct imported_call *function = &imported[(int)number];
	const struct caller *caller = CALLER;
	/* Acquire: pairs with the release in imports_wrapper(). */
	mpi_function *real = LOAD_ACQUIRE(function->real);
	struct thread *self = thread_self();
	struct wait wait;

	/* One call may be made of others. */
	if (!self || self->in_outer_wait)
		return real(a, b, c, d, e, f, g, h, i, j, k, l, m);

	uint32_t object_class = class_of_call(self, function->call.kind, function->call.name,
					      caller, CLASS_STACK_DEPTH);

	count_use(self, object_class, caller->pc);
	wait_begin(&wait, self, NULL, object_class, caller, WAIT_OUTER);

	int result = real(a, b, c, d, e, f, g, h, i, j, k, l, m);

	wait_end(&wait, false);
	return result;
}

bool imports_has_wrapper(const char *name)
{
	struct mpi_call call;

	return mpi_call_of_symbol(name, &call);
}

void *imports_wrapper(const char *name, void *real)
{
	struct mpi_call call;

	if (!mpi_call_of_symbol(name, &call))
		return NULL;
	/* A function has one address, whichever module asks. */
	for (uint32_t number = 0; number < ENTRY_COUNT && number < LOAD(imported_count); number++) {
		/* Acquire: pairs with the release below. */
		if (LOAD_ACQUIRE(imported[number].real) == real &&
		    strcmp(imported[number].call.name, call.name) == 0)
			return mpi_entries[number];
	}

	uint32_t number = __atomic_fetch_add(&imported_count, 1, __ATOMIC_RELAXED);

	if (number >= ENTRY_COUNT)
		return NULL;
	imported[number].call = call;
	STORE_RELEASE(imported[number].real, (mpi_function *)real);
	return mpi_entries[number];
}
