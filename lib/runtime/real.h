/* The functions that the wrappers stand in front of. */
#ifndef QPROF_RUNTIME_REAL_H
#define QPROF_RUNTIME_REAL_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

struct real_function {
	void *address;
	const char *name;
	bool skips_wrappers; /* of other libraries */
};

/*
 * Declares the default version of a function of libc for REAL(). The linker gathers these in one
 * section so that start-up can look them all up, while the list of modules stands still.
 */
#define DECLARE_IN_SECTION(identifier, name, skips_wrappers)                                       \
	static struct real_function real_##identifier                                              \
		__attribute__((section("qprof_real"), used, aligned(8))) = {NULL, name,            \
									    skips_wrappers}
#define DECLARE_REAL_AS(identifier, name) DECLARE_IN_SECTION(identifier, #name, false)
#define DECLARE_REAL(name) DECLARE_REAL_AS(name, name)
#define DECLARE_REAL_IN_LIBC(name) DECLARE_IN_SECTION(name, #name, true)

#define REAL(name) ((__typeof__(name) *)real_address(&real_##name))

/*
 * Exports `wrapper` as "name@VERSION" or "name@@VERSION". It must be declared EXPORT, and be named
 * wrap_..., by which lib/qprof.map hides its own name.
 */
#define WRAP_VERSION(wrapper, versioned_name) __asm__(".symver " #wrapper "," versioned_name)

/* Declares wrap_`name`, which gets the calls to every version of `name`. */
#define WRAP_ALL_VERSIONS(name) EXPORT __typeof__(name) wrap_##name __asm__(#name)

/* The same for calls to `version` and to 2.34, its name once libc had taken it in. No default. */
#define WRAP_MOVED_VERSION(name, version)                                                          \
	EXPORT __typeof__(name) wrap_##name;                                                       \
	WRAP_VERSION(wrap_##name, #name "@" version);                                              \
	__asm__(".globl wrap_moved_" #name "\n.set wrap_moved_" #name ", wrap_" #name);            \
	WRAP_VERSION(wrap_moved_##name, #name "@GLIBC_2.34")

/*
 * For the waits that take a clock. A library built with a glibc that lacks them must not offer them
 * to programs that probe, but may yet run with a newer one.
 */
#if __GLIBC_PREREQ(2, 31)
#define WRAP_CLOCKED(name, version, ...) WRAP_ALL_VERSIONS(name)
#else
#define WRAP_CLOCKED(name, version, ...)                                                           \
	int name(__VA_ARGS__, clockid_t, const struct timespec *);                                 \
	WRAP_MOVED_VERSION(name, version)
#endif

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
