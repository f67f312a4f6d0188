#include "dedicated/top/terminal.h"

#include <curses.h>
#include <stdlib.h>
#include <term.h>
#include <unistd.h>

/* term.h has macros for the names of capabilities. */
#undef lines

#define ESCAPE 27
#define CONTROL_L 12
#define ESCAPE_DELAY_MS 50

static attr_t inks[INK_COUNT] = {
	[INK_STRONG] = A_BOLD, [INK_FAINT] = A_DIM, [INK_SORTED] = A_BOLD, [INK_BAD] = A_BOLD};

bool terminal_is_capable(void)
{
	int error;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    setupterm(NULL, STDOUT_FILENO, &error) != OK)
		return false;
	bool can_move = cursor_address != NULL;

	del_curterm(cur_term);
	return can_move;
}

static void choose_colors(void)
{
	static const short colors[INK_COUNT] = {[INK_SORTED] = COLOR_CYAN,
						[INK_GOOD] = COLOR_GREEN,
						[INK_BAD] = COLOR_RED,
						[INK_CAUTION] = COLOR_YELLOW};
	const char *refusal = getenv("NO_COLOR");

	if ((refusal && *refusal) || !has_colors() || start_color() != OK ||
	    use_default_colors() != OK)
		return;
	for (int ink = 0; ink < INK_COUNT; ink++) {
		if (colors[ink] && init_pair((short)ink, colors[ink], -1) == OK)
			inks[ink] |= COLOR_PAIR(ink);
	}
}

void terminal_open(void)
{
	initscr();
	atexit(terminal_close);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	choose_colors();
}

void terminal_close(void)
{
	if (!isendwin())
		endwin();
	fflush(stdout);
}

int terminal_width(void)
{
	return COLS;
}

int terminal_height(void)
{
	return LINES;
}

enum command terminal_read(void)
{
	static const struct {
		enum command command;
		int keys[4];
	} bindings[] = {
		{COMMAND_QUIT, {'q', 'Q'}},
		{COMMAND_UP, {KEY_UP, 'k'}},
		{COMMAND_DOWN, {KEY_DOWN, 'j'}},
		{COMMAND_PAGE_UP, {KEY_PPAGE}},
		{COMMAND_PAGE_DOWN, {KEY_NPAGE}},
		{COMMAND_NEXT_LIST, {'\t'}},
		{COMMAND_PREVIOUS_LIST, {KEY_BTAB}},
		{COMMAND_NEXT_SORT, {'s', '>'}},
		{COMMAND_PREVIOUS_SORT, {'S', '<'}},
		{COMMAND_OPEN, {'\n', KEY_ENTER, KEY_RIGHT, 'l'}},
		{COMMAND_BACK, {ESCAPE, KEY_BACKSPACE, KEY_LEFT, 'h'}},
		{COMMAND_PAUSE, {'p', ' '}},
		{COMMAND_SAVE, {'w'}},
		{COMMAND_RESIZE, {KEY_RESIZE, CONTROL_L}},
	};
	int key = getch();

	if (key == CONTROL_L)
		clearok(curscr, TRUE);
	for (size_t i = 0; key > 0 && i < ARRAY_LENGTH(bindings); i++) {
		for (size_t k = 0; k < ARRAY_LENGTH(bindings[i].keys); k++) {
			if (bindings[i].keys[k] == key)
				return bindings[i].command;
		}
	}
	return key == ERR ? COMMAND_NONE : COMMAND_UNKNOWN;
}

static void draw_line(int y, const struct line *line)
{
	move(y, 0);
	for (size_t i = 0; i < line->spans.count; i++) {
		attrset(line->is_selected ? A_REVERSE : inks[line->spans.items[i].ink]);
		addstr(line->spans.items[i].text);
	}
	attrset(A_NORMAL);
}

void terminal_draw(const struct sheet *body, const struct sheet *footer)
{
	erase();
	for (int y = 0; y < LINES - 1 && (size_t)y < body->lines.count; y++)
		draw_line(y, &body->lines.items[y]);
	draw_line(LINES - 1, footer->lines.items);
	refresh();
}
