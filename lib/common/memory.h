/* Allocation for the two programs, which end when memory runs out. The library never uses it. */
#ifndef QPROF_COMMON_MEMORY_H
#define QPROF_COMMON_MEMORY_H

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* libiberty, which is linked in, defines and calls functions of these names. */
#define xasprintf qprof_xasprintf
#define xcalloc qprof_xcalloc
#define xmemdup qprof_xmemdup
#define xstrdup qprof_xstrdup

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A growable array. All zeros is an empty one. */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Makes room for `wanted` items, and returns where they now are. */
void *vector_reserve(void *items, size_t *capacity, size_t wanted, size_t size)
	__attribute__((returns_nonnull));

/* Appends a value, which is evaluated first. */
#define VECTOR_PUSH(vector, ...)                                                                   \
	do {                                                                                       \
		__typeof__(*(vector)->items) pushed_[1] = {__VA_ARGS__};                           \
		(vector)->items = vector_reserve((vector)->items, &(vector)->capacity,             \
						 (vector)->count + 1, sizeof(pushed_));            \
		(vector)->items[(vector)->count++] = pushed_[0];                                   \
	} while (0)

void *xmemdup(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Overwrites `copy` without freeing what it held. */
#define VECTOR_COPY(copy, vector)                                                                  \
	((copy)->items = xmemdup((vector)->items, (vector)->count, sizeof(*(vector)->items)),      \
	 (copy)->capacity = (copy)->count = (vector)->count)

#endif
