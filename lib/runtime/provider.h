/*
 * The functions behind the wrappers of OpenMP. Unlike libc's, their library may be absent, come
 * late with a plug-in, have another name, or be loaded twice. So the answer depends on who asks.
 */
#ifndef QPROF_RUNTIME_PROVIDER_H
#define QPROF_RUNTIME_PROVIDER_H

#include "lib/runtime/real.h"

#pragma GCC visibility push(hidden)

enum library {
	LIBRARY_GOMP, /* libgomp's interface, which LLVM's runtime has too */
	LIBRARY_LLVM,
	LIBRARY_MPI,
	LIBRARY_COUNT,
};

struct provided_function {
	uint64_t global; /* the answer for every caller, if the program started with the library */
	const char *name;
	const char *version; /* or NULL */
	enum library library;
};

/* Set in an answer, beside the address, if that lies in LLVM's OpenMP runtime. */
#define PROVIDED_BY_LLVM (1ULL << 63)
#define PROVIDED_ADDRESS(answer) ((void *)((answer) & ~PROVIDED_BY_LLVM))

/* The linker gathers these in one section, so that start-up can look them all up. */
#define DECLARE_PROVIDED(identifier, name, version, library)                                       \
	static struct provided_function provided_##identifier                                      \
		__attribute__((section("qprof_provided"), used, aligned(8))) = {0, #name, version, \
										library}

/* Sets a bit in `libraries` for each that a module with this load number is. */
void provider_note_modules(uint32_t load_number);

/* Inside dlopen(): marks in `global_libraries` which of several copies comes first for all. */
void provider_note_global_scope(void);

uint64_t provider_find(const struct provided_function *function, uint64_t code);

/* What a call from `code` would have reached without qprof. */
ALWAYS_INLINE uint64_t provider_of(const struct provided_function *function, uint64_t code)
{
	uint64_t answer = LOAD(function->global);

	return likely(answer) ? answer : provider_find(function, code);
}

#pragma GCC visibility pop
#endif
