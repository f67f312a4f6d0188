/*
 * C++'s operator new. The standard library's calls malloc() and is counted there, but jemalloc's
 * and tcmalloc's do not. A program that starts with no C++ library may load one in a plug-in, out
 * of reach of RTLD_NEXT; then malloc() and free() serve, as they do in that library.
 */
#include "lib/alloc/next.h"
#include "lib/alloc/thinning.h"

#include <dlfcn.h>
#include <stdlib.h>

enum form {
	PLAIN = 0,
	ALIGNED = 1,
	NOTHROW = 2,
};

#define NEW_OPERATORS(X)                                                                           \
	X(_Znwm, PLAIN)                                                                            \
	X(_Znam, PLAIN)                                                                            \
	X(_ZnwmRKSt9nothrow_t, NOTHROW)                                                            \
	X(_ZnamRKSt9nothrow_t, NOTHROW)                                                            \
	X(_ZnwmSt11align_val_t, ALIGNED)                                                           \
	X(_ZnamSt11align_val_t, ALIGNED)                                                           \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)                                   \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)

#define DELETE_OPERATORS(X)                                                                        \
	X(_ZdlPv, PLAIN)                                                                           \
	X(_ZdaPv, PLAIN)                                                                           \
	X(_ZdlPvm, PLAIN)                                                                          \
	X(_ZdaPvm, PLAIN)                                                                          \
	X(_ZdlPvRKSt9nothrow_t, NOTHROW)                                                           \
	X(_ZdaPvRKSt9nothrow_t, NOTHROW)                                                           \
	X(_ZdlPvSt11align_val_t, ALIGNED)                                                          \
	X(_ZdaPvSt11align_val_t, ALIGNED)                                                          \
	X(_ZdlPvmSt11align_val_t, ALIGNED)                                                         \
	X(_ZdaPvmSt11align_val_t, ALIGNED)                                                         \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)                                  \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)

/* No form has more than three arguments, and all are words. */
typedef void *new_function(size_t bytes, size_t second, size_t third);
typedef void delete_function(void *memory, size_t second, size_t third);

#define FIELD(name, form) void *name;
static struct {
	NEW_OPERATORS(FIELD)
	DELETE_OPERATORS(FIELD)
	bool found;
} next;

/* All at once, so that what one library allocates is never freed by another that came later. */
static __attribute__((constructor, cold, noinline)) void find_operators(void)
{
	KEEP_ERRNO;

	if (LOAD(next.found))
		return;
#define FIND(name, form) next.name = dlsym(RTLD_NEXT, #name);
	NEW_OPERATORS(FIND)
	DELETE_OPERATORS(FIND)
	/* A look-up that succeeds leaves nothing for the program's dlerror(). */
	(void)dlsym(RTLD_NEXT, "malloc");
	/* Release: see ensure_operators(). */
	STORE_RELEASE(next.found, true);
}

/* Other libraries' constructors may run first. */
ALWAYS_INLINE void ensure_operators(void)
{
	/* Acquire: see find_operators(). */
	if (unlikely(!LOAD_ACQUIRE(next.found)))
		find_operators();
}

/* Only a C++ library can call the new-handler and throw. Without one, C++ would terminate. */
static COLD void *fail_to_allocate(const char *name, size_t bytes, size_t second)
{
	new_function *standard = qprof_find_definition(name);

	if (!standard)
		abort();
	return standard(bytes, second, 0);
}

static void *allocate_alone(const char *name, enum form form, size_t bytes, size_t alignment)
{
	size_t at_least_one = bytes ? bytes : 1;
	void *memory =
		form & ALIGNED ? aligned_alloc(alignment, at_least_one) : malloc(at_least_one);

	return memory || form & NOTHROW ? memory : fail_to_allocate(name, bytes, alignment);
}

#define WRAP_NEW(name, form)                                                                       \
	EXPORT new_function name;                                                                  \
	void *name(size_t bytes, size_t second, size_t third)                                      \
	{                                                                                          \
		ensure_operators();                                                                \
		if (!next.name)                                                                    \
			return allocate_alone(#name, form, bytes, second);                         \
                                                                                                   \
		uint32_t noted_before = allocations_noted;                                         \
		void *memory = ((new_function *)next.name)(bytes, second, third);                  \
                                                                                                   \
		if (memory && allocations_noted == noted_before)                                   \
			allocation_note(bytes, CALLER);                                            \
		return memory;                                                                     \
	}

#define WRAP_DELETE(name, form)                                                                    \
	EXPORT delete_function name;                                                               \
	void name(void *memory, size_t second, size_t third)                                       \
	{                                                                                          \
		ensure_operators();                                                                \
		if (next.name)                                                                     \
			((delete_function *)next.name)(memory, second, third);                     \
		else                                                                               \
			free(memory);                                                              \
	}

NEW_OPERATORS(WRAP_NEW)
DELETE_OPERATORS(WRAP_DELETE)
