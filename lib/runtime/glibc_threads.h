/* What the library knows of glibc's threads and signals beyond their documented behaviour. */
#ifndef QPROF_RUNTIME_GLIBC_THREADS_H
#define QPROF_RUNTIME_GLIBC_THREADS_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>
#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#endif

/* With which setuid() reaches the other threads. */
#define GLIBC_SETXID_SIGNAL 33

/* Setting the value of a later key allocates. */
#define GLIBC_LAST_INLINE_KEY 31

/* More than glibc keeps above a thread's descriptor, at the top of its stack. */
#define GLIBC_DESCRIPTOR_MARGIN_BYTES (8UL << 10)

/* Where argc lies, with argv above it. */
extern void *main_stack_end __asm__("__libc_stack_end") __attribute__((visibility("default")));

/* False if glibc is too old to tell. */
static inline bool glibc_is_single_threaded(void)
{
#if __GLIBC_PREREQ(2, 32)
	return __libc_single_threaded;
#else
	return false;
#endif
}

/* Before glibc 2.31, clock_gettime() crashes until libc's initializer has set these two. */
static inline bool glibc_has_clock(void)
{
	return __GLIBC_PREREQ(2, 31) || environ || *program_invocation_name;
}

/* An address in libpthread, which is part of libc from glibc 2.34. No tool wraps this function. */
static inline const void *glibc_threads_code(void)
{
	return (const void *)pthread_getconcurrency;
}

static inline uint64_t glibc_thread_descriptor(void)
{
	return (uint64_t)pthread_self();
}

/* The copy shares what the original has allocated, so it is not to be destroyed. */
static inline pthread_attr_t glibc_borrow_attributes(const pthread_attr_t *attributes)
{
	return *attributes;
}

static inline bool glibc_has_given_stack(const pthread_attr_t *attributes)
{
	void *low = NULL;
	size_t bytes = 0;

	/* It keeps the top, which is null if there is none. */
	pthread_attr_getstack(attributes, &low, &bytes);
	return low && (uintptr_t)low + bytes != 0;
}

#endif
