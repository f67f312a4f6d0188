/* The malloc family, in front of whichever allocator comes next. free() needs no wrapper. */
#include "lib/alloc/thinning.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#define ALLOCATORS(X)                                                                              \
	X(malloc)                                                                                  \
	X(calloc) X(realloc) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc) X(posix_memalign)

#define FIELD(name) void *name;
static struct {
	ALLOCATORS(FIELD)
} next;

/* Volatile: dlsym() is declared never to call back. */
static __thread volatile bool is_finding;

/* All at start-up, since a look-up takes the loader's lock and clears dlerror(). */
static __attribute__((constructor, cold, noinline)) void find_allocators(void)
{
#define FIND(name)                                                                                 \
	if (!LOAD(next.name))                                                                      \
		STORE(next.name, dlsym(RTLD_NEXT, #name));
	is_finding = true;
	ALLOCATORS(FIND)
	is_finding = false;
}

/* Other libraries' constructors may run first. */
#define NEXT(name)                                                                                 \
	({                                                                                         \
		if (unlikely(!LOAD(next.name)))                                                    \
			find_allocators();                                                         \
		(__typeof__(name) *)LOAD(next.name);                                               \
	})

ALWAYS_INLINE void *noted(void *memory, size_t bytes, const struct caller *caller)
{
	if (likely(memory))
		allocation_note(bytes, caller);
	return memory;
}

EXPORT void *malloc(size_t bytes)
{
	return noted(NEXT(malloc)(bytes), bytes, CALLER);
}

EXPORT void *calloc(size_t count, size_t bytes)
{
	/* Before glibc 2.34 dlsym() asks for a buffer, and can do without. */
	if (unlikely(is_finding))
		return NULL;
	return noted(NEXT(calloc)(count, bytes), count * bytes, CALLER);
}

EXPORT void *realloc(void *memory, size_t bytes)
{
	return noted(NEXT(realloc)(memory, bytes), bytes, CALLER);
}

EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
	return noted(NEXT(aligned_alloc)(alignment, bytes), bytes, CALLER);
}

EXPORT void *memalign(size_t alignment, size_t bytes)
{
	return noted(NEXT(memalign)(alignment, bytes), bytes, CALLER);
}

EXPORT void *valloc(size_t bytes)
{
	return noted(NEXT(valloc)(bytes), bytes, CALLER);
}

EXPORT void *pvalloc(size_t bytes)
{
	return noted(NEXT(pvalloc)(bytes), bytes, CALLER);
}

EXPORT int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
	int error = NEXT(posix_memalign)(memory, alignment, bytes);

	if (!error)
		allocation_note(bytes, CALLER);
	return error;
}
