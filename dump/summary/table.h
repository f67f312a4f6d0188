/*
 * A table of the summary, and its columns. A column is described here once: the JSON gets its key
 * from it, --sort its order, and the text and the page their cells.
 */
#ifndef QPROF_DUMP_SUMMARY_TABLE_H
#define QPROF_DUMP_SUMMARY_TABLE_H

#include "dump/drill/inquiry.h"

#include <jansson.h>

#define UNITS(X)                                                                                   \
	X(UNIT_NAME, "name") /* what the row is; shortened to fit */                               \
	X(UNIT_TEXT, "text")                                                                       \
	X(UNIT_ID, "id") /* or "×12", if the row's `count` says that it stands for several */     \
	X(UNIT_TIME, "time")                                                                       \
	X(UNIT_COUNT, "count")                                                                     \
	X(UNIT_NUMBER, "number")                                                                   \
	X(UNIT_SHARE, "share")                                                                     \
	X(UNIT_SPEEDUP, "speedup")                                                                 \
	X(UNIT_PARALLELISM, "parallelism") /* the row's effective and nominal */                   \
	X(UNIT_BAR, "bar")                                                                         \
	X(UNIT_LEVELS, "levels")                                                                   \
	/* Only the page draws these. */                                                           \
	X(UNIT_STATES, "states")                                                                   \
	X(UNIT_PARTIES, "parties")                                                                 \
	X(UNIT_HISTOGRAM, "histogram")

enum unit {
	UNITS(PROFILE_ENUMERATOR)
};

/* Each has room for what those before it show. */
enum medium {
	MEDIUM_FIRST_SCREEN,
	MEDIUM_SECTION,
	MEDIUM_PAGE,
};

struct summary_column {
	const char *key;
	enum unit unit;
	const char *title; /* NULL for a figure that only the JSON has */
	const char *meaning;
	size_t field;       /* FIELD(); or 0 if the table's builder sets the key */
	const char *whole;  /* shown as a share of this key: of what holds the row, else its own */
	const char *unless; /* a flag of the row, whose name is shown instead while it is set */
	enum sort_key sort;
	enum medium least; /* the smallest that shows it */
	bool optional;     /* left out if it is empty or, from the right, if there is no room */
};

/* A double of the row's struct, which is in nanoseconds for UNIT_TIME. */
#define FIELD(type, member)                                                                        \
	_Generic(((struct type *)0)->member, double : 1 + offsetof(struct type, member))

struct summary_table {
	const char *key, *title, *note;
	const char *empty;                    /* the note if there is no row; or NULL */
	const struct summary_column *columns; /* ends with one that has no key */
	json_t *(*build)(const struct inquiry *inquiry);
	size_t rows_shown[MEDIUM_PAGE]; /* without --top */
	/* Does the text give the row a line? `chosen` is for --top and --sort. NULL: all do. */
	bool (*is_notable)(const json_t *row, const json_t *summary, enum medium medium,
			   bool chosen);
};

#define FOR_EACH_COLUMN(column, list)                                                              \
	for (const struct summary_column *column = (list); (column)->key; (column)++)

extern const struct summary_table ledger_table, ceilings_table, stages_table, functions_table,
	modules_table, objects_table, regions_table, io_table, processes_table, groups_table,
	threads_table, priorities_table;

/* Of the lists in an object's row. */
extern const struct summary_column site_columns[], blame_columns[], instance_columns[];

/* All of them; ends with NULL. */
extern const struct summary_table *const summary_tables[];

/* Sets the key of each column that has a field. */
void put_fields(json_t *entry, const struct summary_column *columns, const void *row);

/* The table's rows in the order of --sort. They are built, and put in the summary, on first use. */
json_t *summary_rows(json_t *summary, const struct summary_table *table,
		     const struct inquiry *inquiry);

/* Every table with its titled columns, for the page. */
json_t *summary_describe_tables(void);

#endif
