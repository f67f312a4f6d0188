/*
 * The library's own versions of the functions of libc that write to its memory. Other tools wrap
 * libc's: a sanitizer would report races in records that pass from thread to thread, and a faked
 * clock would disagree with the sampler's.
 */
#include "lib/runtime/real.h"

#include <string.h>

__asm__(".hidden clock_gettime, memcpy, memset");

DECLARE_REAL_IN_LIBC(clock_gettime);

int clock_gettime(clockid_t clock, struct timespec *time)
{
	return REAL(clock_gettime)(clock, time);
}

/* Volatile, or the compiler would make each loop a call to its own function. */
typedef volatile uint64_t any_word __attribute__((aligned(1), may_alias));

void *memcpy(void *restrict to, const void *restrict from, size_t bytes)
{
	size_t at = 0;

	for (; at + sizeof(any_word) <= bytes; at += sizeof(any_word))
		*(any_word *)((char *)to + at) = *(const any_word *)((const char *)from + at);
	for (; at < bytes; at++)
		((volatile char *)to)[at] = ((const char *)from)[at];
	return to;
}

void *memset(void *to, int value, size_t bytes)
{
	size_t at = 0;

	for (; at + sizeof(any_word) <= bytes; at += sizeof(any_word))
		*(any_word *)((char *)to + at) = (uint8_t)value * (UINT64_MAX / UINT8_MAX);
	for (; at < bytes; at++)
		((volatile char *)to)[at] = (char)value;
	return to;
}
