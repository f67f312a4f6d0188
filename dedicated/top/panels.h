/* The lists of a frame: findings, locks, functions and threads. */
#ifndef QPROF_TOP_PANELS_H
#define QPROF_TOP_PANELS_H

#include "dedicated/top/sheet.h"

#include <jansson.h>

enum panel_id {
	PANEL_FINDINGS,
	PANEL_LOCKS,
	PANEL_FUNCTIONS,
	PANEL_THREADS,
	PANEL_COUNT,
};

#define MOST_DETAIL_OPTIONS 4

struct panel {
	enum panel_id id;
	int sort_column;
	size_t first_shown;
	bool is_cut;   /* the summary may have left rows out */
	bool goes_far; /* as last drawn, it needs more than the summary's first rows */
	VECTOR(const json_t *) rows; /* in their order; the summary owns them */
};

/* Lists the summary's rows, which must outlast that list. */
void panel_fill(struct panel *panel, const json_t *summary, size_t most_rows);

/* Sorts by the column `step` further on. panel_fill() has to follow. */
void panel_shift_sort(struct panel *panel, int step);

/* The same for a row in every frame. The caller frees it. */
char *panel_row_identity(const struct panel *panel, const json_t *row);

/* The options with which qprof-dump tells about a row, then NULL. The caller frees each. */
void panel_detail_options(const struct panel *panel, const json_t *row,
			  char *options[MOST_DETAIL_OPTIONS]);

/* A line of titles and up to `count` rows, among which is `selected`, unless that is NULL. */
void panel_draw(struct panel *panel, const json_t *summary, size_t count, const json_t *selected,
		struct sheet *sheet);

#endif
