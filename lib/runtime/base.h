/* What all code inside the program uses. */
#ifndef QPROF_RUNTIME_BASE_H
#define QPROF_RUNTIME_BASE_H

#include "lib/contract/region.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Declarations are hidden too, so that the library's own data is reached without the GOT. */
#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default")))
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define FAST_PATH __attribute__((hot, aligned(CACHE_LINE_BYTES)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#if __GNUC__ >= 9 || __clang_major__ >= 11
#define sometimes(condition) __builtin_expect_with_probability(!!(condition), 1, 0.3)
#else
#define sometimes(condition) (condition)
#endif

/* Keeps a signal handler on this thread from seeing the accesses around it out of order. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* These describe the program only where they stand in the exported function itself. */
#define CALL_SITE ((uint64_t)__builtin_extract_return_addr(__builtin_return_address(0)))
#if defined(__clang__) && defined(__aarch64__)
/* clang's __builtin_dwarf_cfa() is the frame record's address here, which ends the frame. */
#define CALLER_SP ((uint64_t)__builtin_frame_address(0) + 16)
#else
#define CALLER_SP ((uint64_t)__builtin_dwarf_cfa())
#endif
#define CALLER (&(struct caller){CALL_SITE, CALLER_SP, *(uint64_t *)__builtin_frame_address(0)})

ALWAYS_INLINE void prefetch_for_writing(const void *address)
{
#if defined(__x86_64__)
	/* The built-in gives a prefetch for reading, unless the whole build targets newer CPUs. */
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

static inline void errno_restore(const int *saved)
{
	errno = *saved;
}

/* Puts errno back when the enclosing block is left. */
#define KEEP_ERRNO __attribute__((cleanup(errno_restore), unused)) const int saved_errno = errno

/* Returns -errno on failure. Unlike libc's calls it is no cancellation point and is not wrapped. */
static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__)
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#else
#error "qprof runs on x86-64 and AArch64"
#endif
}

/* The same, but -EPERM with no call made if the program's sandbox would object: see sandbox.c. */
long permitted_syscall(long number, long a, long b, long c, long d, long e, long f);

#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
	permitted_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* Returns the mask that it replaced. Unlike libc's call, it blocks glibc's own signals too. */
static inline uint64_t swap_signal_mask(uint64_t mask)
{
	uint64_t replaced = 0;

	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &replaced, sizeof(mask));
	return replaced;
}

#define EVERY_SIGNAL UINT64_MAX

/* The kernel's part of a set of libc's. */
static inline uint64_t first_signals(const sigset_t *set)
{
	uint64_t signals;

	__builtin_memcpy(&signals, set, sizeof(signals));
	return signals;
}

/* Each word is read once, and whole. */
static inline void copy_words(void *to, const volatile void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
		((uint64_t *)to)[i] = ((const volatile uint64_t *)from)[i];
}

/* Zeroed private memory, or NULL. */
void *memory_map(size_t bytes);

/* The same in whole pages that are never freed, and as a rule need no mapping of their own. */
void *memory_keep(size_t bytes);

size_t whole_pages(size_t bytes);

/* `*home`, which the first caller fills with memory_keep(). NULL if there is no memory. */
void *memory_map_once(void **home, size_t bytes);

/* Copies as much as fits and terminates it. */
void text_copy(char *to, size_t capacity, const char *from);

/* Writes "qprof: `what``detail`" as a line on standard error. */
void complain(const char *what, const char *detail);

#pragma GCC visibility pop
#endif
