#include "dedicated/top/board.h"

#include "dedicated/top/values.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Of the capacity. */
#define SMALLEST_LEDGER_LINE 0.005
#define MOST_FINDINGS 3
#define MOST_DEADLOCK_WAITS 4
/* From this height on, there is room for blank lines and whole warnings. */
#define TALL 36

void board_init(struct board *board, pid_t pid, bool has_cursor)
{
	*board = (struct board){.pid = pid, .frame.profile_fd = -1, .has_cursor = has_cursor};
	for (enum panel_id id = 0; id < PANEL_COUNT; id++)
		board->panels[id].id = id;
}

const json_t *board_selected(const struct board *board)
{
	const struct panel *panel = &board->panels[board->panel];

	return board->has_cursor && board->row < panel->rows.count ? panel->rows.items[board->row]
								   : NULL;
}

static void follow_row(struct board *board)
{
	const json_t *row = board_selected(board);

	free(board->followed);
	board->followed = row ? panel_row_identity(&board->panels[board->panel], row) : NULL;
}

/* Returns false if no other list has rows. */
static bool enter_next_panel(struct board *board, int step)
{
	for (int i = 1; i < PANEL_COUNT; i++) {
		enum panel_id id = (board->panel + PANEL_COUNT + i * step) % PANEL_COUNT;

		if (board->panels[id].rows.count) {
			board->panel = id;
			board->row = 0;
			return true;
		}
	}
	return false;
}

static void place_cursor(struct board *board)
{
	const struct panel *panel = &board->panels[board->panel];

	if (!panel->rows.count) {
		enter_next_panel(board, 1);
		return;
	}
	board->row = MIN(board->row, panel->rows.count - 1);
	for (size_t i = 0; board->followed && i < panel->rows.count; i++) {
		char *identity = panel_row_identity(panel, panel->rows.items[i]);

		if (strcmp(identity, board->followed) == 0)
			board->row = i;
		free(identity);
	}
}

void board_show(struct board *board, struct frame frame)
{
	frame_free(&board->frame);
	board->frame = frame;
	history_add(&board->history, frame.summary);
	for (enum panel_id id = 0; id < PANEL_COUNT; id++)
		panel_fill(&board->panels[id], frame.summary, frame.most_rows);
	place_cursor(board);
}

void board_move(struct board *board, int rows)
{
	long last = (long)board->panels[board->panel].rows.count - 1;

	board->row = (size_t)MAX(0, MIN(last, (long)board->row + rows));
	follow_row(board);
}

void board_jump(struct board *board, int step)
{
	enter_next_panel(board, step);
	free(board->followed);
	board->followed = NULL;
}

void board_shift_sort(struct board *board, int step)
{
	panel_shift_sort(&board->panels[board->panel], step);
	panel_fill(&board->panels[board->panel], board->frame.summary, board->frame.most_rows);
	board->row = 0;
	free(board->followed);
	board->followed = NULL;
}

size_t board_rows_needed(const struct board *board)
{
	for (enum panel_id id = 0; id < PANEL_COUNT; id++) {
		if (board->panels[id].goes_far)
			return ALL_ROWS;
	}
	return FIRST_ROWS;
}

void board_draw_title(const struct board *board, struct sheet *sheet)
{
	const json_t *summary = board->frame.summary;
	const char *state = board->frame.end == END_DETACHED  ? ""
			    : board->frame.end != END_RUNNING ? "  ENDED"
			    : board->is_paused                ? "  PAUSED"
							      : "";
	char *command = xstrdup("");
	const json_t *word;

	FOR_EACH_ROW (word, summary, "command") {
		char *longer = xasprintf("%s %s", command, json_string_value(word) ?: "");

		free(command);
		command = longer;
	}
	sheet_line(sheet);
	sheet_add(sheet, INK_STRONG, "qprof top %d ", board->pid);
	sheet_fill(sheet, INK_PLAIN, command, text_width(state));
	sheet_add(sheet, INK_BAD, "%s", state);
	free(command);
}

static void draw_parallelism(const struct board *board, int height, struct sheet *sheet)
{
	const json_t *summary = board->frame.summary;
	double threads = number_of(summary, "thread_count");
	double cpus = number_of(summary, "cpus");

	sheet_line(sheet);
	sheet_add(sheet, INK_PLAIN, "Last %.1f s: ", number_of(summary, "wall_s"));
	if (!isnan(number_of(summary, "effective_parallelism"))) {
		sheet_add(sheet, INK_PLAIN, "parallelism ");
		sheet_add(sheet, INK_STRONG, "%.2f effective, %.2f nominal",
			  number_of(summary, "effective_parallelism"),
			  number_of(summary, "nominal_parallelism"));
		sheet_add(sheet, INK_PLAIN, "; ");
	}
	sheet_add(sheet, INK_PLAIN, "%.0f thread%s, %.4g CPU%s", threads, threads == 1 ? "" : "s",
		  cpus, cpus == 1 ? "" : "s");
	if (height >= 20)
		history_draw(&board->history, cpus, height >= TALL ? 4 : 2, sheet);
}

static void draw_ledger(const json_t *summary, struct sheet *sheet)
{
	double capacity_s = number_of(json_object_get(summary, "ledger"), "capacity_s");
	const json_t *line;

	sheet_line(sheet);
	sheet_add(sheet, INK_STRONG, "CPU time");
	FOR_EACH_ROW (line, summary, "ledger_lines") {
		const char *cause = text_of(line, "cause");
		double share = number_of(line, "time_s") / capacity_s;
		bool is_busy = strcmp(cause, "busy") == 0;

		if (!is_busy && !(share >= SMALLEST_LEDGER_LINE))
			continue;
		if (sheet_room(sheet) < text_width(cause) + text_width("   100%")) {
			sheet_line(sheet);
			sheet_add(sheet, INK_PLAIN, "%*s", text_width("CPU time"), "");
		}
		sheet_add(sheet, INK_PLAIN, "  %s ", cause);
		sheet_add(sheet, is_busy ? INK_GOOD : INK_CAUTION, "%.0f%%", 100 * share);
	}
}

static void draw_deadlock(const json_t *summary, struct sheet *sheet)
{
	const json_t *deadlock = json_array_get(json_object_get(summary, "deadlocks"), 0);
	const json_t *wait;
	int count = 0;

	sheet_paragraph(sheet, INK_BAD, 0, text_of(deadlock, "title"), 1);
	FOR_EACH_ROW (wait, deadlock, "waits") {
		if (count++ < MOST_DEADLOCK_WAITS)
			sheet_paragraph(sheet, INK_PLAIN, 2, text_of(wait, "text"), 3);
	}
}

/* The first line stands for the warnings that every frame would have. */
static void draw_warnings(const json_t *summary, int most_lines, struct sheet *sheet)
{
	const json_t *trust = json_object_get(summary, "trust");
	const json_t *warning;

	if (!isnan(number_of(trust, "sampling_error"))) {
		sheet_line(sheet);
		sheet_add(sheet, INK_FAINT,
			  "Estimated from outside; shares are within %.0f points (%.0f snapshots).",
			  ceil(100 * number_of(trust, "sampling_error")),
			  number_of(trust, "snapshots_used"));
	}
	FOR_EACH_ROW (warning, summary, "warnings") {
		const char *code = text_of(warning, "code");

		if (strcmp(code, "attached") != 0 && strcmp(code, "incomplete") != 0 &&
		    strcmp(code, "too_short") != 0)
			sheet_paragraph(sheet, INK_CAUTION, 0, text_of(warning, "message"),
					MIN(3, most_lines - (int)sheet->lines.count));
	}
}

/* Deals out the lines in turn, the cursor's list first. */
static void share_lines(const struct board *board, int lines, size_t counts[PANEL_COUNT])
{
	for (bool has_dealt = true; has_dealt;) {
		has_dealt = false;
		for (int i = 0; i < PANEL_COUNT && lines > 0; i++) {
			enum panel_id id = (board->panel + i) % PANEL_COUNT;

			if (counts[id] == board->panels[id].rows.count ||
			    (id == PANEL_FINDINGS && counts[id] == MOST_FINDINGS))
				continue;
			counts[id]++;
			lines--;
			has_dealt = true;
		}
	}
}

/* Of the chosen finding, or else the first. */
static void draw_advice(const struct board *board, int most_lines, struct sheet *sheet)
{
	const struct panel *findings = &board->panels[PANEL_FINDINGS];

	if (!findings->rows.count)
		return;
	const json_t *finding =
		findings->rows.items[board->panel == PANEL_FINDINGS ? board->row : 0];
	char *advice =
		xasprintf("%s Try: %s", text_of(finding, "evidence"), text_of(finding, "hint"));

	sheet_paragraph(sheet, INK_FAINT, 2, advice, most_lines);
	free(advice);
}

static void move_lines(struct sheet *to, struct sheet *from)
{
	for (size_t i = 0; i < from->lines.count; i++)
		VECTOR_PUSH(&to->lines, from->lines.items[i]);
	free(from->lines.items);
}

void board_draw(struct board *board, int height, struct sheet *sheet)
{
	const json_t *summary = board->frame.summary;
	struct sheet advice = {.width = sheet->width};
	struct sheet warnings = {.width = sheet->width};
	size_t counts[PANEL_COUNT] = {0};
	bool is_tall = height >= TALL;

	board_draw_title(board, sheet);
	if (!summary) {
		sheet_paragraph(sheet, INK_PLAIN, 0, board->frame.problem ?: "Sampling…", 5);
		return;
	}
	draw_parallelism(board, height, sheet);
	draw_ledger(summary, sheet);
	draw_deadlock(summary, sheet);
	draw_advice(board, is_tall ? 4 : height / 11, &advice);
	draw_warnings(summary, is_tall ? 8 : height / 7, &warnings);
	share_lines(board,
		    height - (int)(sheet->lines.count + advice.lines.count + warnings.lines.count) -
			    PANEL_COUNT - (is_tall ? PANEL_COUNT + 1 : 0),
		    counts);
	for (enum panel_id id = 0; id < PANEL_COUNT; id++) {
		if (is_tall)
			sheet_line(sheet);
		panel_draw(&board->panels[id], summary, counts[id],
			   id == board->panel ? board_selected(board) : NULL, sheet);
		if (id == PANEL_FINDINGS)
			move_lines(sheet, &advice);
	}
	if (is_tall)
		sheet_line(sheet);
	move_lines(sheet, &warnings);
}
