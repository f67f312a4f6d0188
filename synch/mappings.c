#include "synch/mappings.h"

#include "lib/runtime/real.h"
#include "synch/class_map.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/types.h>

/* A range is one word, so that it changes at once: its first page above its count of pages. */
#define PAGE_BITS 12
#define COUNT_BITS 28
#define MAX_PAGES ((1ULL << COUNT_BITS) - 1)
#define END_OF_PAGES (1ULL << (64 - COUNT_BITS))
#define MAX_RANGES 1024

DECLARE_REAL(mmap);
DECLARE_REAL(mmap64);
DECLARE_REAL(mremap);
DECLARE_REAL(munmap);
DECLARE_REAL(shmat);
DECLARE_REAL(shmdt);

struct pages {
	uint64_t first;
	uint64_t end;
};

/* All relaxed: the program itself orders a mapping before its use, and that before its end. */
static uint64_t ranges[MAX_RANGES];
static uint64_t ranges_used;

/* Covers, for good, all that found no room. The first page is negated, so that both only grow. */
static uint64_t overflow_negated_first;
static uint64_t overflow_end;

static struct pages pages_of(const volatile void *address, size_t bytes)
{
	return (struct pages){(uint64_t)address >> PAGE_BITS,
			      ((uint64_t)address + whole_pages(bytes)) >> PAGE_BITS};
}

static struct pages unpack(uint64_t range)
{
	return (struct pages){range >> COUNT_BITS, (range >> COUNT_BITS) + (range & MAX_PAGES)};
}

static uint64_t pack(uint64_t first, uint64_t end)
{
	return first < end ? first << COUNT_BITS | (end - first) : 0;
}

static bool replace(uint64_t *word, uint64_t expected, uint64_t value)
{
	return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

static void raise_to(uint64_t *word, uint64_t value)
{
	for (uint64_t seen = LOAD(*word); seen < value && !replace(word, seen, value);)
		seen = LOAD(*word);
}

static void add(struct pages pages)
{
	bool fits = pages.end - pages.first <= MAX_PAGES && pages.end <= END_OF_PAGES;

	for (uint64_t i = 0; fits && i < MAX_RANGES; i++) {
		if (!LOAD(ranges[i]) && replace(&ranges[i], 0, pack(pages.first, pages.end))) {
			raise_to(&ranges_used, i + 1);
			return;
		}
	}
	raise_to(&overflow_negated_first, ~pages.first);
	raise_to(&overflow_end, pages.end);
}

/* Another file may come in their place, whose locks must not get the names of these. */
static void forget_objects(struct pages pages)
{
	class_map_forget(pages.first << PAGE_BITS, pages.end << PAGE_BITS);
}

/* Returns false if another thread has changed the range. */
static bool cut(uint64_t *word, struct pages gone)
{
	uint64_t range = LOAD(*word);
	struct pages known = unpack(range);

	if (known.end <= gone.first || known.first >= gone.end)
		return true;

	uint64_t below = pack(known.first, gone.first);
	uint64_t above = pack(gone.end, known.end);

	if (below && above)
		add(unpack(above));
	if (!replace(word, range, below ? below : above))
		return false;
	forget_objects(
		(struct pages){below ? gone.first : known.first, above ? gone.end : known.end});
	return true;
}

static void drop(struct pages gone)
{
	for (uint64_t i = 0; i < LOAD(ranges_used); i++) {
		while (!cut(&ranges[i], gone))
			;
	}
}

/* The range that has the page; it is empty if there is none. */
static struct pages range_at(uint64_t page)
{
	for (uint64_t i = 0; i < LOAD(ranges_used); i++) {
		struct pages known = unpack(LOAD(ranges[i]));

		if (page >= known.first && page < known.end)
			return known;
	}
	return (struct pages){0};
}

bool mappings_may_share(const volatile void *address)
{
	uint64_t page = (uint64_t)address >> PAGE_BITS;

	return (page >= ~LOAD(overflow_negated_first) && page < LOAD(overflow_end)) ||
	       range_at(page).end;
}

static void *note_mapping(void *address, size_t bytes, bool is_shared)
{
	if (address == MAP_FAILED)
		return address;

	struct pages pages = pages_of(address, bytes);

	drop(pages);
	if (is_shared)
		add(pages);
	return address;
}

static bool is_file_or_shared(int flags)
{
	return (flags & (MAP_TYPE | MAP_ANONYMOUS)) != (MAP_PRIVATE | MAP_ANONYMOUS);
}

EXPORT void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
	return note_mapping(REAL(mmap)(address, bytes, protection, flags, file, offset), bytes,
			    is_file_or_shared(flags));
}

EXPORT void *mmap64(void *address, size_t bytes, int protection, int flags, int file,
		    off64_t offset)
{
	return note_mapping(REAL(mmap64)(address, bytes, protection, flags, file, offset), bytes,
			    is_file_or_shared(flags));
}

/* Ranges go before their memory does: after that, another thread may map the same addresses. */
EXPORT int munmap(void *address, size_t bytes)
{
	struct pages pages = pages_of(address, bytes);

	if (whole_pages((uint64_t)address) == (uint64_t)address && pages.first < pages.end &&
	    pages.end <= END_OF_PAGES)
		drop(pages);
	return REAL(munmap)(address, bytes);
}

/* What it vacates stays on the list until that is mapped again, for the same reason. */
EXPORT void *mremap(void *address, size_t bytes, size_t new_bytes, int flags, ...)
{
	bool is_shared = mappings_may_share(address);
	va_list rest;

	va_start(rest, flags);

	void *target = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;

	va_end(rest);

	void *moved = REAL(mremap)(address, bytes, new_bytes, flags, target);
	size_t kept_bytes = whole_pages(bytes);

	if (moved != address)
		return note_mapping(moved, new_bytes, is_shared);
	if (new_bytes > kept_bytes)
		note_mapping((char *)moved + kept_bytes, new_bytes - kept_bytes, is_shared);
	return moved;
}

EXPORT void *shmat(int id, const void *address, int flags)
{
	void *attached = REAL(shmat)(id, address, flags);
	struct shmid_ds segment = {0};

	if (attached != MAP_FAILED && raw_syscall(SYS_shmctl, id, IPC_STAT, &segment) == 0)
		note_mapping(attached, segment.shm_segsz, true);
	return attached;
}

EXPORT int shmdt(const void *address)
{
	struct pages known = range_at((uint64_t)address >> PAGE_BITS);

	if (known.first << PAGE_BITS == (uint64_t)address)
		drop(known);
	return REAL(shmdt)(address);
}
