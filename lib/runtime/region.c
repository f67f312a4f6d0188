#include "lib/runtime/region.h"

#include "lib/runtime/arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct region_header *region;

static size_t file_bytes;
static struct arena parts;

/* In a forked child: its parent's, and its own if it could not use that. */
static struct arena abandoned[2];
static uint32_t abandoned_count;

static long map_first_part(int fd)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	/* Growing a file past ulimit -f would raise SIGXFSZ. */
	raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	file_bytes = limit.rlim_cur < REGION_MAX_BYTES ? limit.rlim_cur : REGION_MAX_BYTES;
	file_bytes &= -whole_pages(1);
	if (file_bytes < ARENA_FIRST_BYTES / 2)
		return -EFBIG;

	long error = raw_syscall(SYS_ftruncate, fd, file_bytes);

	if (error)
		return error;
	/* The sampler would get SIGBUS from a region that shrank, so it insists on the seal. */
	raw_syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK);
	return raw_syscall(SYS_mmap, 0, ARENA_FIRST_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
}

int region_create(const char *name)
{
	int fd = (int)raw_syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return fd;

	long address = map_first_part(fd);

	if (address < 0) {
		raw_syscall(SYS_close, fd);
		return (int)address;
	}
	parts = (struct arena){whole_pages(sizeof(*region)),
			       {{(char *)address, ARENA_FIRST_BYTES}}};
	region = (void *)address;
	region->used_bytes = parts.used_bytes;
	region->start_ns = now_ns();
	region->pid = (int32_t)raw_syscall(SYS_getpid);
	return fd;
}

bool region_is_own(void)
{
	if (!region)
		return false;

	long pid = raw_syscall(SYS_getpid);

	return pid == region->pid || pid < 0;
}

/* The descriptor is closed, but mremap of no bytes maps the same file again, at any length. */
static void *map_later_part(uint64_t offset, size_t bytes)
{
	long address = raw_syscall(SYS_mremap, region, 0, offset + bytes, MREMAP_MAYMOVE);

	if (address < 0)
		return NULL;
	raw_syscall(SYS_munmap, address, offset);
	return (char *)address + offset;
}

static void publish_used_bytes(uint64_t end)
{
	uint64_t seen = LOAD(region->used_bytes);

	/* Relaxed: the sampler skips a page beyond the size that it saw, until its next look. */
	while (seen < end && !__atomic_compare_exchange_n(&region->used_bytes, &seen, end, true,
							  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

void *region_allocate(size_t bytes, uint32_t *page)
{
	uint64_t offset;
	void *memory =
		region ? arena_allocate(&parts, bytes, file_bytes, map_later_part, &offset) : NULL;

	if (memory) {
		publish_used_bytes(offset + whole_pages(bytes));
		*page = offset / REGION_PAGE_BYTES;
	}
	return memory;
}

void region_abandon(void)
{
	if (region && abandoned_count < sizeof(abandoned) / sizeof(abandoned[0]))
		abandoned[abandoned_count++] = parts;
	region = NULL;
}

/* Private pages take their place: a fork in a signal handler returns to code that has them. */
static void release(const struct arena *arena)
{
	for (size_t i = 0; i < sizeof(arena->mappings) / sizeof(arena->mappings[0]); i++) {
		const struct arena_mapping *old = &arena->mappings[i];

		if (old->address)
			raw_syscall(SYS_mmap, old->address, old->bytes, PROT_READ | PROT_WRITE,
				    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	}
}

void region_release_abandoned(void)
{
	while (abandoned_count)
		release(&abandoned[--abandoned_count]);
}

COLD void region_count_loss(enum runtime_loss loss)
{
	/* Relaxed: a statistic. */
	if (region)
		__atomic_fetch_add(&region->losses[loss], 1, __ATOMIC_RELAXED);
}
