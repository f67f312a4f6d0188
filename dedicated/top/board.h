/* What a frame shows, and which of its rows is chosen. */
#ifndef QPROF_TOP_BOARD_H
#define QPROF_TOP_BOARD_H

#include "dedicated/top/feed.h"
#include "dedicated/top/history.h"
#include "dedicated/top/panels.h"

struct board {
	pid_t pid;
	struct frame frame;
	struct history history;
	struct panel panels[PANEL_COUNT];
	bool has_cursor;
	enum panel_id panel; /* that the cursor is in */
	size_t row;
	char *followed; /* the identity of the row that the cursor keeps to, or NULL */
	bool is_paused;
};

void board_init(struct board *board, pid_t pid, bool has_cursor);

/* Takes over the frame. */
void board_show(struct board *board, struct frame frame);

/* NULL if there is no row. */
const json_t *board_selected(const struct board *board);

/* These move the cursor, forwards or backwards, by rows and by lists. */
void board_move(struct board *board, int rows);
void board_jump(struct board *board, int step);

/* Of the cursor's list. */
void board_shift_sort(struct board *board, int step);

/* Of each of a frame's tables, for what was last drawn. */
size_t board_rows_needed(const struct board *board);

void board_draw_title(const struct board *board, struct sheet *sheet);

/* All of it, within `height` lines if they suffice for the headings. */
void board_draw(struct board *board, int height, struct sheet *sheet);

#endif
