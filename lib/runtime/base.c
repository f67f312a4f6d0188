#include "lib/runtime/base.h"

#include "lib/runtime/arena.h"

#include <poll.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES (2UL << 20)

void *memory_map(size_t bytes)
{
	long address = raw_syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return address < 0 ? NULL : (void *)address;
}

size_t whole_pages(size_t bytes)
{
	size_t page_bytes = getauxval(AT_PAGESZ);

	return (bytes + page_bytes - 1) & -page_bytes;
}

static void *map_sparse(uint64_t offset, size_t bytes)
{
	void *memory = memory_map(bytes);

	(void)offset;
	/* Most of it is never touched. */
	if (memory && bytes >= HUGE_PAGE_BYTES)
		raw_syscall(SYS_madvise, memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

void *memory_keep(size_t bytes)
{
	static struct arena kept;
	uint64_t offset;

	if (bytes >= ARENA_FIRST_BYTES)
		return memory_map(bytes);
	return arena_allocate(&kept, bytes, 1UL << ARENA_MAX_BITS, map_sparse, &offset);
}

void *memory_map_once(void **home, size_t bytes)
{
	/* Relaxed, here and below: fresh pages hold nothing that needs publishing. */
	void *existing = LOAD(*home);

	if (likely(existing))
		return existing;

	void *fresh = memory_keep(bytes);

	if (!fresh || __atomic_compare_exchange_n(home, &existing, fresh, false, __ATOMIC_RELAXED,
						  __ATOMIC_RELAXED))
		return fresh;
	if (bytes >= ARENA_FIRST_BYTES)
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
	struct pollfd stream = {STDERR_FILENO, POLLOUT, 0};

	/* A full pipe would stop the program, and a broken one kill it. */
	raw_syscall(SYS_ppoll, &stream, 1, &(struct timespec){0});
	if (stream.revents == POLLOUT)
		raw_syscall(SYS_writev, STDERR_FILENO, parts, 4);
}
