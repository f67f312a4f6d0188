/* The malloc family, in front of whichever allocator comes next. free() needs no wrapper. */
#include "lib/alloc/thinning.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

/* A look-up that succeeds does not allocate, and libc has all of these. */
#define NEXT(name)                                                                                 \
	({                                                                                         \
		static __typeof__(name) *next;                                                     \
                                                                                                   \
		if (unlikely(!LOAD(next)))                                                         \
			STORE(next, (__typeof__(name) *)dlsym(RTLD_NEXT, #name));                  \
		LOAD(next);                                                                        \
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
