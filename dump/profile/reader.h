/*
 * Takes checked values out of a document. The first bad value becomes the problem, and gives the
 * lowest value allowed, so callers need only check once, before they follow an index.
 */
#ifndef QPROF_DUMP_READER_H
#define QPROF_DUMP_READER_H

#include "dump/profile/document.h"

/* The largest time or count: sums of a few cannot overflow. */
#define MAX_AMOUNT ((int64_t)1 << 60)

struct reader {
	struct profile *profile;
	struct problem *problem;
	const char *table; /* where the values come from, for messages */
	int64_t position;  /* in the table, or none */
};

/* A named value: a key of an object or a cell of a row. */
struct value {
	const char *name;
	int64_t number;
	enum {
		VALUE_MISSING,
		VALUE_INTEGER,
		VALUE_OTHER,
	} type;
};

/* A row of either kind of table. */
struct row {
	const json_t *array; /* or NULL */
	const int64_t *cells;
	size_t length;
};

typedef void entry_reader(struct reader *reader, const json_t *entry);
typedef void row_reader(struct reader *reader, const struct row *row);

void reader_fail(struct reader *reader, const char *name, const char *complaint);

/* These do nothing once there is a problem. A missing table is empty. */
void read_entries(struct reader *reader, const json_t *parent, const char *key, entry_reader *read);
void read_nested_rows(struct reader *reader, const json_t *parent, const char *key, size_t columns,
		      row_reader *read);
void read_rows(struct reader *reader, const struct rows *rows, const char *name, size_t columns,
	       row_reader *read);

/* The object under a key, or NULL if it is missing. Later messages name it. */
const json_t *read_section(struct reader *reader, const json_t *parent, const char *key);

struct value value_of(const json_t *json, const char *name);
struct value field(const json_t *object, const char *key);
struct value cell(const struct row *row, size_t column, const char *name);

/* A missing value is 0, but none for an optional index and an error for a required one. */
int64_t read_integer(struct reader *reader, struct value value, int64_t lowest, int64_t highest);
int64_t read_amount(struct reader *reader, struct value value);
int32_t read_small(struct reader *reader, struct value value);
int32_t read_index(struct reader *reader, struct value value, size_t count);
int32_t read_optional(struct reader *reader, struct value value, size_t count);
index_list read_indexes(struct reader *reader, const json_t *array, const char *name, size_t count);

/* A missing string is empty. */
const char *read_text(struct reader *reader, const json_t *string, const char *name);
const char *read_string(struct reader *reader, const json_t *object, const char *key);
bool read_flag(const json_t *object, const char *key);

/* The parts of a profile, in the order in which they must be read. */
void read_run(struct reader *reader, const json_t *root);
void read_processes(struct reader *reader, const json_t *root);
void read_tables(struct reader *reader, const struct document *document);
void complete_processes(struct reader *reader);
void read_stages(struct reader *reader, const json_t *root);
void read_series(struct reader *reader, const struct document *document);

#endif
