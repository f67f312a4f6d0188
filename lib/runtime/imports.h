/*
 * Wrappers for a library that may be absent and has no symbol versions, as MPI has none. Exported,
 * they would satisfy a program's test for the library. So the program's references are pointed at
 * them instead, once the loader has found the real functions.
 */
#ifndef QPROF_RUNTIME_IMPORTS_H
#define QPROF_RUNTIME_IMPORTS_H

#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

struct diverted_function {
	void *real; /* set before anything can call the wrapper */
	const char *name;
	void *wrapper;
};

/* The linker gathers these in one section. */
#define DECLARE_DIVERTED(name, wrapper)                                                            \
	static struct diverted_function diverted_##name                                            \
		__attribute__((section("qprof_diverted"), used, aligned(8))) = {NULL, #name,       \
										(void *)(wrapper)}

/* Follows modules_update(newcomer), which returned `load_number`. */
void imports_divert(uint32_t load_number, uint64_t newcomer);

#pragma GCC visibility pop
#endif
