/*
 * Counters and stacks hold bare addresses, so a library loaded where another used to be would
 * inherit the other's counts. The addresses of an unloaded library are therefore kept vacant until
 * that library is opened again, when it will most likely get them back.
 */
#include "lib/runtime/forward.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define MAX_VACANCIES 1024
/* In place of a vacancy's start, while a thread fills it in or gives it up. */
#define IN_CHANGE 1

/* The two ways to ask for a library. */
struct library_name {
	uint64_t path_hash;
	uint64_t file_hash;
};

static struct vacancy {
	uint64_t start; /* 0 if unused */
	uint64_t bytes;
	struct library_name closed; /* which may have taken its dependencies with it */
} vacancies[MAX_VACANCIES];

static uint32_t unloads;

DECLARE_REAL(dlopen);
DECLARE_REAL(dlclose);

/* Acquire: pairs with the release that last set `start`. */
static bool claim(struct vacancy *vacancy, uint64_t start)
{
	return LOAD(vacancy->start) == start &&
	       __atomic_compare_exchange_n(&vacancy->start, &start, IN_CHANGE, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static bool occupy(uint64_t start, uint64_t bytes)
{
	struct rlimit limit = {0};

	/* Under ulimit -v the program may need the room. */
	raw_syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
	if (limit.rlim_cur != RLIM_INFINITY)
		return false;

	long address = raw_syscall(SYS_mmap, start, bytes, PROT_NONE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (address >= 0 && (uint64_t)address != start)
		raw_syscall(SYS_munmap, address, bytes);
	return (uint64_t)address == start;
}

static void keep_vacant(uint64_t start, uint64_t end, const void *closed)
{
	uint64_t page_mask = getauxval(AT_PAGESZ) - 1;

	start &= ~page_mask;
	for (struct vacancy *vacancy = vacancies; vacancy < vacancies + MAX_VACANCIES; vacancy++) {
		if (!claim(vacancy, 0))
			continue;
		vacancy->bytes = (end - start + page_mask) & ~page_mask;
		STORE(vacancy->closed.path_hash, ((const struct library_name *)closed)->path_hash);
		STORE(vacancy->closed.file_hash, ((const struct library_name *)closed)->file_hash);
		/* Release: see claim(). */
		STORE_RELEASE(vacancy->start, occupy(start, vacancy->bytes) ? start : 0);
		return;
	}
}

static void give_back(const char *name)
{
	uint64_t hash = modules_hash_name(name);

	for (struct vacancy *vacancy = vacancies; vacancy < vacancies + MAX_VACANCIES; vacancy++) {
		/* Acquire: see keep_vacant(). */
		uint64_t start = LOAD_ACQUIRE(vacancy->start);

		if (start <= IN_CHANGE ||
		    (LOAD(vacancy->closed.path_hash) != hash &&
		     LOAD(vacancy->closed.file_hash) != hash) ||
		    !claim(vacancy, start))
			continue;
		raw_syscall(SYS_munmap, start, vacancy->bytes);
		/* Release: see claim(). */
		STORE_RELEASE(vacancy->start, 0);
	}
}

/* Where dlopen() searches depends on who calls it, so its wrapper must leave no frame. */
DEFINE_FORWARDER(dlopen, before_dlopen);

void *before_dlopen(const uint64_t *arguments, const struct caller *caller)
{
	const char *name = (const char *)arguments[0];

	(void)caller;
	if (name && !(arguments[1] & RTLD_NOLOAD) && LOAD(unloads))
		give_back(name);
	return REAL(dlopen);
}

EXPORT int dlclose(void *handle)
{
	const char *path = region ? ((const struct link_map *)handle)->l_name : "";
	const char *slash = strrchr(path, '/');
	struct library_name name = {modules_hash_name(path),
				    modules_hash_name(slash ? slash + 1 : path)};

	if (region)
		modules_refresh(keep_vacant, &name);

	int result = REAL(dlclose)(handle);

	/* Relaxed: the loader's lock orders it before whatever is loaded in the same place. */
	__atomic_fetch_add(&unloads, 1, __ATOMIC_RELAXED);
	if (region)
		modules_refresh(keep_vacant, &name);
	return result;
}

uint32_t modules_unloads(void)
{
	return LOAD(unloads);
}
