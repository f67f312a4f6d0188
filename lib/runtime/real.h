/* The functions that the wrappers stand in front of. */
#ifndef QPROF_RUNTIME_REAL_H
#define QPROF_RUNTIME_REAL_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

struct real_function {
	void *address;
	const char *name;
	const char *version; /* or NULL for the default */
};

/*
 * Declares a function of libc for REAL(). The linker gathers these in one section so that start-up
 * can look them all up: a later look-up would take the loader's lock and clear dlerror().
 */
#define DECLARE_REAL_VERSION(identifier, name, version)                                            \
	static struct real_function real_##identifier                                              \
		__attribute__((section("qprof_real"), used, aligned(8))) = {NULL, #name, version}
#define DECLARE_REAL(name) DECLARE_REAL_VERSION(name, name, NULL)

#define REAL(name) ((__typeof__(name) *)real_address(&real_##name))

/* Exports `wrapper`, which must be declared EXPORT, as "name@VERSION" or "name@@VERSION" only. */
#define WRAP_VERSION(wrapper, versioned_name)                                                      \
	__asm__(".symver " #wrapper "," versioned_name ",remove")

void *real_resolve(struct real_function *function);
void real_resolve_all(void);

extern struct real_function first_real[] __asm__("__start_qprof_real")
	__attribute__((visibility("hidden")));
extern struct real_function end_of_reals[] __asm__("__stop_qprof_real")
	__attribute__((visibility("hidden")));

/* Whether `address` lies in this library, or in libc. */
ALWAYS_INLINE bool real_is_ours(const void *address)
{
	extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

	return unlikely((const char *)address >= own_start && address < (const void *)first_real);
}

bool real_is_libc(const void *address);

/* Wrappers can be called before start-up, by an allocator or another library's constructor. */
ALWAYS_INLINE void *real_address(struct real_function *function)
{
	void *address = LOAD(function->address);

	return likely(address) ? address : real_resolve(function);
}

#pragma GCC visibility pop
#endif
