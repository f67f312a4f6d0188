/* Writes profiles of runs that never took place, so that every answer is known exactly. */
#ifndef QPROF_TESTS_SCRIPT_H
#define QPROF_TESTS_SCRIPT_H

#include "dump/options.h"

#include <jansson.h>

#define MS 1000000LL

struct script {
	json_t *root;
	int threads;
	struct sample *samples; /* what each thread is doing now */
	json_t *row;            /* the changes since the last snapshot */
	int64_t now_ns;
	int32_t stage;
};

/* The profile that is being written. */
extern struct script script;

/* Starts afresh. Threads are named t0, t1 and so on, and are absent at first. */
void script_begin(int cpus, int thread_count);

int32_t script_object(const char *name, enum object_kind kind);
int32_t script_function(const char *name);

/*
 * These give activities. A stack is written "main;@pool;work;+lock;~memcpy;!hook": @ marks a
 * thread,
 * + a held mutex (or an object made earlier), ~ a system function and ! one of qprof's.
 */
int32_t busy(const char *stack);
int32_t ready(const char *stack);
int32_t blocked(enum wait_reason reason, const char *stack);
int32_t waiting(enum thread_state state, int32_t object, const char *stack);

/* A thread set. */
int32_t threads(int first, int count);

/* From now on, these threads do this; `awaited` is a thread set or an enum awaited. */
void script_set(int first, int count, int32_t activity, int32_t awaited);
void script_do(int first, int count, int32_t activity);
void script_join(int thread, int first, int count); /* it waits in main for these to end */
void script_exit(int first, int count);

/* Takes a snapshot every millisecond, or one for the whole time. */
void script_run(int milliseconds);
void script_snapshot(int64_t duration_ns);

/* Sets, or appends to, what a path such as "threads.0.stuck_ns" names, from JSON text. */
void script_put(const char *path, const char *json);
void script_append(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The caller frees it. */
char *script_text(void);

/* What qprof-dump prints with these options, or its error after "error: ". The caller frees it. */
char *script_report(const struct options *options);

/* The JSON summary. It lasts until the next call. `options` may be NULL. */
const json_t *script_summary(const struct options *options);

/* A step of a path is a key, an index, or "=name" for the entry with that name or function. */
json_t *json_at(const json_t *root, const char *path);
double number_in(const json_t *root, const char *path);    /* NAN if there is none */
const char *text_in(const json_t *root, const char *path); /* "null" likewise */

bool number_is_near(const json_t *root, const char *path, double expected, double tolerance);
bool text_has(const char *text, const char *part);

#define CHECK_NUMBER(root, path, expected) CU_ASSERT(number_is_near(root, path, expected, 1e-6))
#define CHECK_TEXT(root, path, expected) CU_ASSERT_STRING_EQUAL(text_in(root, path), expected)
#define CHECK_HAS(text, part) CU_ASSERT(text_has(text, part))
#define CHECK_LENGTH(root, path, length)                                                           \
	CU_ASSERT_EQUAL(json_array_size(json_at(root, path)), length)

#endif
