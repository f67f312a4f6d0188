/* One ELF file and its debug information. Addresses are the file's own, without a load bias. */
#ifndef QPROF_SYMBOLS_BINARY_H
#define QPROF_SYMBOLS_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A binary may be used by one thread at a time. Strings that it returns live as long as it does. */
struct binary;

enum function_role {
	ROLE_PROGRAM,
	ROLE_SYSTEM,
	ROLE_QPROF,
	ROLE_OMP_REGION,
	ROLE_OMP_TASK,
};

struct source_function {
	const char *name; /* demangled, with no parameter list; module+offset if unknown */
	const char *file; /* of the definition, or NULL */
	int line;
	uint64_t address; /* its entry; 0 if it exists only inlined */
	enum function_role role;
};

struct source_frame {
	/* One pointer per function of the source: its inlined copies and clones share it. */
	const struct source_function *function;
	const char *file; /* or NULL */
	int line;
	bool inlined;
};

struct source_variable {
	char name[256];     /* of the class: buckets[].lock */
	char instance[256]; /* of this address: buckets[17].lock */
	uint64_t address;   /* where the whole variable starts: tells two of one name apart */
	const char *file;   /* or NULL */
	int line;
};

/*
 * Holds the file open, so that it may be deleted later, and reads the rest on first use. Never
 * NULL: a file that is missing, or whose build id differs from a non-empty `build_id` (in hex),
 * gives module+offset names. "[vdso]" stands for the kernel's own, and /tmp/perf-PID.map
 * for generated code, whose addresses are absolute.
 */
struct binary *binary_open(const char *path, const char *build_id);
void binary_close(struct binary *binary);

/* Gives one that was opened through /proc the path that its process knows it by. */
void binary_rename(struct binary *binary, const char *path);

/* Why the file could not be used, or NULL. */
const char *binary_problem(const struct binary *binary);
bool binary_has_symbols(struct binary *binary);
bool binary_has_lines(struct binary *binary);

/* Notes code that will be asked about; then reads what that needs, on several threads if it pays.
 */
void binary_expect(struct binary *binary, uint64_t address);
void binary_read_ahead(struct binary *binary, size_t threads);

/* Says that the OpenMP runtime ran `address` as a body: ROLE_OMP_REGION or ROLE_OMP_TASK. */
void binary_mark_outlined(struct binary *binary, uint64_t address, enum function_role role);

/* The function that starts at `address`. Never NULL. */
const struct source_function *binary_function(struct binary *binary, uint64_t address);

/* The frames at the instruction at `address`, innermost inlined one first. At least one. */
size_t binary_frames(struct binary *binary, uint64_t address, struct source_frame *frames,
		     size_t capacity);

/* Whether gprof would give the time at `address` to some other function. */
bool binary_gprof_drops(struct binary *binary, uint64_t address);

/* Where gprof finds one of this binary's functions, or the one around an OpenMP body; or 0. */
uint64_t binary_gprof_address(struct binary *binary, const struct source_function *source);

/* The static variable, and the member of it, that starts at `address` and has `size` bytes. */
bool binary_variable(struct binary *binary, uint64_t address, size_t size,
		     struct source_variable *variable);

#endif
