/*
 * A profile's JSON text, parsed. jansson reads everything but the few tables that hold millions of
 * numbers, where a heap object for each would take ten times the time and memory.
 */
#ifndef QPROF_DUMP_DOCUMENT_H
#define QPROF_DUMP_DOCUMENT_H

#include "dump/profile/profile.h"

#include <jansson.h>

/* An array of arrays of integers. */
struct rows {
	VECTOR(int64_t) cells;
	VECTOR(uint32_t) ends; /* of each row, in `cells` */
	bool present;
};

struct document {
	json_t *root; /* an object with all other keys */
	struct rows locations, contexts, activities, snapshots;
	struct problem table_problem; /* one of those is malformed, though it is valid JSON */
};

/* `text[length]` must be 0. Free the document even after a failure. */
bool document_parse(struct document *document, const char *text, size_t length,
		    struct problem *problem);
void document_free(struct document *document);

/* Tools that hold numbers as doubles may write an integer as 1e+17 or 3.0. */
bool integer_from_real(double real, int64_t *integer);

#endif
