/* The stacks that the page needs, numbered densely. page/data.d.ts describes what is written. */
#ifndef QPROF_DUMP_HTML_CATALOG_H
#define QPROF_DUMP_HTML_CATALOG_H

#include "dump/analysis/analysis.h"
#include "dump/export/nodes.h"

#include <jansson.h>

struct catalog {
	const struct profile *profile;
	struct nodes nodes;
	struct intern used_nodes; /* a node of `nodes` */
	struct intern tree;       /* a parent and a used node */
	struct intern activities; /* those that look the same on the page are one */
	struct intern io_rows; /* a reason, a target and a function, numbered as in the summary */
	const struct entry **entries; /* for each activity, its longest in the model, or NULL */
	int32_t *numbers; /* for each of the profile's activities, 1 + the page's, or 0 */
};

void catalog_open(struct catalog *catalog, const struct analysis *analysis);
void catalog_close(struct catalog *catalog);

/* The page's number for one of the profile's activities. */
int32_t catalog_activity(struct catalog *catalog, int32_t activity);

/* Sets `nodes`, `tree` and `activities`. */
void catalog_describe(const struct catalog *catalog, json_t *data);

/* The page's activities that are a finding's evidence, of those that it has by now. */
json_t *catalog_describe_clues(const struct catalog *catalog, const struct model_run *run,
			       const struct suspect *suspect);

/* Appends to a flat array of rows. */
void append_integers(json_t *array, const int64_t *numbers, size_t count);

#define APPEND_ROW(array, ...)                                                                     \
	append_integers(array, (int64_t[]){__VA_ARGS__}, ARRAY_LENGTH(((int64_t[]){__VA_ARGS__})))

#endif
