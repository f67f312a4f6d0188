/* The state shared by the parts that turn the facts into profile.json. */
#ifndef QPROF_WRITE_WRITER_H
#define QPROF_WRITE_WRITER_H

#include "dedicated/sample/facts.h"
#include "dedicated/symbols/binary.h"

#include <jansson.h>
#include <stdio.h>

struct function_row {
	const struct source_function *source;
	int32_t module;
	bool is_counted_by_pg;
	struct binary *hidden_in; /* if gprof would give some of its time to another function */
};

struct location_row {
	uint64_t address;
	int32_t function;
	int32_t file;
	int32_t line;
	int32_t inlined;
};

/* A row of `contexts`. */
struct context_row {
	int32_t parent;
	int32_t kind;
	int32_t index;
	int32_t site;
};

/* The locations of one instruction, outermost first, in writer.chain_items. */
struct chain {
	uint32_t first;
	uint32_t count;
};

/* In place of a creator, for threads that have none. */
#define MAIN_GROUP (-2)
#define FOREIGN_GROUP (-3)

struct group_row {
	int32_t start;   /* a function, or -1 */
	int32_t creator; /* a location, or -1 */
	int32_t is_openmp;
	uint32_t variant; /* tells apart groups that start in one function of a runtime */
};

/* The tables here are the profile's own, and grow as they are referred to. */
struct writer {
	const struct facts *facts;
	FILE *out;
	struct intern files;
	struct intern modules;   /* the facts' ids */
	struct intern functions; /* a source_function's address -> struct function_row */
	struct intern locations; /* struct location_row */
	struct intern lines;     /* a location_row with no address -> its location + 1 */
	struct intern contexts;  /* struct context_row */
	struct intern groups;    /* struct group_row */
	struct intern chains;    /* code_t -> struct chain */
	VECTOR(int32_t) chain_items;
	int32_t *class_objects; /* the object of each class, or -1 */
	json_t *objects;
	size_t member_count;
};

/* A JSON string; bytes that are not UTF-8 are spelled \xNN. NULL gives null. */
json_t *json_text(const char *text);
json_t *json_numbers(const int64_t *numbers, size_t count);
json_t *json_ids(const int32_t *ids, size_t count);

#define JSON_ROW(...)                                                                              \
	json_numbers((const int64_t[]){__VA_ARGS__},                                               \
		     sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

/* A count or duration that may have come from a damaged region, as the format allows it. */
int64_t plausible(int64_t value);

/* A moment, counted from the start of the run and kept within it. */
int64_t moment_in_run(const struct facts *facts, uint64_t time_ns);

/*
 * The document goes out one value at a time, since jansson needs many times its size to hold it
 * whole. These take over the values that they are given.
 */
void write_member(struct writer *writer, const char *key, json_t *value);
void write_array_begin(struct writer *writer, const char *key);
void write_element(struct writer *writer, size_t index, json_t *value);
void write_array_end(struct writer *writer);

#endif
