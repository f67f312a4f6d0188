/* The terminal, through ncurses. */
#ifndef QPROF_TOP_TERMINAL_H
#define QPROF_TOP_TERMINAL_H

#include "dedicated/top/sheet.h"

enum command {
	COMMAND_NONE, /* no key is waiting */
	COMMAND_UNKNOWN,
	COMMAND_QUIT,
	COMMAND_UP,
	COMMAND_DOWN,
	COMMAND_PAGE_UP,
	COMMAND_PAGE_DOWN,
	COMMAND_NEXT_LIST,
	COMMAND_PREVIOUS_LIST,
	COMMAND_NEXT_SORT,
	COMMAND_PREVIOUS_SORT,
	COMMAND_OPEN,
	COMMAND_BACK,
	COMMAND_PAUSE,
	COMMAND_SAVE,
	COMMAND_RESIZE,
};

/* Is there a keyboard, and a terminal that can hold a screen? */
bool terminal_is_capable(void);

/* The terminal is restored by terminal_close(), or at exit. */
void terminal_open(void);
void terminal_close(void);

int terminal_width(void);
int terminal_height(void);

/* Does not wait. */
enum command terminal_read(void);

/* `body` from the top, and the one line of `footer` at the bottom. */
void terminal_draw(const struct sheet *body, const struct sheet *footer);

#endif
