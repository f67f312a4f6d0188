#include "lib/runtime/region.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Enough for a program with a few threads, yet little to a program under mlockall or ulimit -v. */
#define FIRST_MAPPING_BYTES (512UL << 10)
#define MAX_MAPPINGS 32768

struct mapping {
	void *address;
	size_t bytes;
};

struct region_header *region;

static size_t file_bytes;
static size_t first_mapping_bytes;
static size_t page_bytes;
static uint64_t used_bytes;

/* Kept so that a forked child can let go of them. Those before abandoned_count are its parent's. */
static struct mapping first_mappings[64];
static void *later_mappings;
static uint32_t mapping_count;
static uint32_t abandoned_count;
static uint32_t released_count;

static struct mapping *mapping_at(uint32_t index)
{
	if (index < sizeof(first_mappings) / sizeof(first_mappings[0]))
		return &first_mappings[index];
	if (index >= MAX_MAPPINGS)
		return NULL;

	struct mapping *later = memory_map_once(&later_mappings, MAX_MAPPINGS * sizeof(*later));

	return later ? &later[index] : NULL;
}

static void *remember_mapping(void *address, size_t bytes)
{
	/* Relaxed: only a forked child reads the list, and it has one thread. */
	struct mapping *entry = mapping_at(__atomic_fetch_add(&mapping_count, 1, __ATOMIC_RELAXED));

	if (entry)
		*entry = (struct mapping){address, bytes};
	return address;
}

static size_t whole_pages(size_t bytes)
{
	return (bytes + page_bytes - 1) & ~(page_bytes - 1);
}

static long map_first_part(int fd)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	/* Growing a file past ulimit -f would raise SIGXFSZ. */
	raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	file_bytes = limit.rlim_cur < REGION_MAX_BYTES ? limit.rlim_cur : REGION_MAX_BYTES;
	file_bytes &= ~(page_bytes - 1);
	first_mapping_bytes = file_bytes < FIRST_MAPPING_BYTES ? file_bytes : FIRST_MAPPING_BYTES;
	if (file_bytes < FIRST_MAPPING_BYTES / 2)
		return -EFBIG;

	long error = raw_syscall(SYS_ftruncate, fd, file_bytes);

	if (error)
		return error;
	/* The sampler would get SIGBUS from a region that shrank, so it insists on the seal. */
	raw_syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK);
	return raw_syscall(SYS_mmap, 0, first_mapping_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			   fd);
}

int region_create(const char *name)
{
	int fd = (int)raw_syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return fd;
	page_bytes = getauxval(AT_PAGESZ);

	long address = map_first_part(fd);

	if (address < 0) {
		raw_syscall(SYS_close, fd);
		return (int)address;
	}
	region = remember_mapping((void *)address, first_mapping_bytes);
	used_bytes = whole_pages(sizeof(*region));
	region->used_bytes = used_bytes;
	region->start_ns = now_ns();
	region->pid = (int32_t)raw_syscall(SYS_getpid);
	return fd;
}

/* The descriptor is closed, but mremap of no bytes maps the same file again, at any length. */
static void *map_later_part(uint64_t offset, size_t bytes)
{
	long address = raw_syscall(SYS_mremap, region, 0, offset + bytes, MREMAP_MAYMOVE);

	if (address < 0)
		return NULL;
	raw_syscall(SYS_munmap, address, offset);
	return remember_mapping((char *)address + offset, bytes);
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
	bytes = whole_pages(bytes);
	if (!region || LOAD(used_bytes) + bytes > file_bytes)
		return NULL;

	/* Relaxed: it only hands out ranges. */
	uint64_t offset = __atomic_fetch_add(&used_bytes, bytes, __ATOMIC_RELAXED);
	uint64_t end = offset + bytes;

	if (end > file_bytes)
		return NULL;

	void *memory = end <= first_mapping_bytes ? (char *)region + offset
						  : map_later_part(offset, bytes);

	if (memory) {
		publish_used_bytes(end);
		*page = offset / REGION_PAGE_BYTES;
	}
	return memory;
}

void region_abandon(void)
{
	region = NULL;
	abandoned_count = mapping_count;
}

void region_release_abandoned(void)
{
	/* Private pages take their place: a fork in a signal handler returns to code that has them.
	 */
	for (; released_count < abandoned_count; released_count++) {
		struct mapping *old = mapping_at(released_count);

		if (old && old->bytes)
			raw_syscall(SYS_mmap, old->address, old->bytes, PROT_READ | PROT_WRITE,
				    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	}
}

COLD void region_count_loss(enum runtime_loss loss)
{
	/* Relaxed: a statistic. */
	if (region)
		__atomic_fetch_add(&region->losses[loss], 1, __ATOMIC_RELAXED);
}
