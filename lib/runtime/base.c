#include "lib/runtime/base.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

void *memory_map(size_t bytes)
{
	long address = raw_syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return address < 0 ? NULL : (void *)address;
}

void *memory_map_once(void **home, size_t bytes)
{
	/* Relaxed, here and below: fresh pages hold nothing that needs publishing. */
	void *existing = LOAD(*home);

	if (likely(existing))
		return existing;

	void *fresh = memory_map(bytes);

	if (!fresh || __atomic_compare_exchange_n(home, &existing, fresh, false, __ATOMIC_RELAXED,
						  __ATOMIC_RELAXED))
		return fresh;
	raw_syscall(SYS_munmap, fresh, bytes);
	return existing;
}

void text_copy(char *to, size_t capacity, const char *from)
{
	size_t length = strnlen(from, capacity - 1);

	memcpy(to, from, length);
	to[length] = '\0';
}

void complain(const char *what, const char *detail)
{
	struct iovec parts[] = {
		{"qprof: ", 7},
		{(char *)what, strlen(what)},
		{(char *)detail, strlen(detail)},
		{"\n", 1},
	};

	raw_syscall(SYS_writev, STDERR_FILENO, parts, 4);
}
