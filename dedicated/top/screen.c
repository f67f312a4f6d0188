#include "dedicated/serve/events.h"
#include "dedicated/top/board.h"
#include "dedicated/top/errand.h"
#include "dedicated/top/outputs.h"
#include "dedicated/top/terminal.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define PAGE_ROWS 10

/* qprof-dump's report on one row. */
struct details {
	bool is_open;
	bool is_stale;
	char *options[MOST_DETAIL_OPTIONS];
	char *text; /* or NULL until it has come */
	int first_line;
};

struct screen {
	struct pace *pace;
	struct board board;
	struct details details;
	struct errand errand;
	int signals_fd;
	bool sampling_is_over;
	bool wants_save;
	bool is_done;
	char *message; /* in place of the keys, until the next is pressed */
	char *last_save;
};

static void set_message(struct screen *screen, const char *message)
{
	free(screen->message);
	screen->message = message ? xstrdup(message) : NULL;
}

static void close_details(struct details *details)
{
	for (int i = 0; i < MOST_DETAIL_OPTIONS; i++)
		free(details->options[i]);
	free(details->text);
	*details = (struct details){0};
}

/* With no row, it is the whole report. */
static void open_details(struct screen *screen)
{
	const struct board *board = &screen->board;
	const json_t *row = board_selected(board);

	screen->details.is_open = screen->details.is_stale = board->frame.summary;
	if (row)
		panel_detail_options(&board->panels[board->panel], row, screen->details.options);
}

static void draw_details(struct details *details, int height, struct sheet *sheet)
{
	const char *text = details->text ? details->text : "…";
	const char *second_line = strchr(text, '\n');
	int count = 0;

	/* A report begins with the command, which the title has. A complaint is one line. */
	if (second_line && second_line[1])
		text = second_line + 1;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		count++;
	details->first_line = MAX(0, MIN(details->first_line, count - height));
	for (int number = 0; *text && number < details->first_line + height; number++) {
		size_t bytes = strcspn(text, "\n");

		if (number >= details->first_line) {
			sheet_line(sheet);
			sheet_add(sheet, INK_PLAIN, "%.*s", (int)bytes, text);
		}
		text += bytes + (text[bytes] != '\0');
	}
}

static void draw_keys(const struct screen *screen, struct sheet *footer)
{
	const char *const keys[][2] = {
		{"q", "quit"},
		{"p", screen->board.is_paused ? "resume" : "pause"},
		{"w", "save"},
		{screen->details.is_open ? "Esc" : "Enter",
		 screen->details.is_open ? "back" : "details"},
		{"↑↓", screen->details.is_open ? "scroll" : "select"},
		{"Tab", "next list"},
		{"s", "sort"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(keys) - (screen->details.is_open ? 2 : 0); i++) {
		sheet_add(footer, INK_SORTED, "%s", keys[i][0]);
		sheet_add(footer, INK_PLAIN, " %s  ", keys[i][1]);
	}
}

static void draw(struct screen *screen)
{
	struct sheet body = {.width = terminal_width()};
	struct sheet footer = {.width = terminal_width()};

	if (screen->details.is_open) {
		board_draw_title(&screen->board, &body);
		draw_details(&screen->details, terminal_height() - 2, &body);
	} else {
		board_draw(&screen->board, terminal_height() - 1, &body);
	}
	sheet_line(&footer);
	if (screen->message)
		sheet_add(&footer, INK_STRONG, "%s", screen->message);
	else
		draw_keys(screen, &footer);
	terminal_draw(&body, &footer);
	sheet_free(&body);
	sheet_free(&footer);
}

static void move(struct screen *screen, int rows)
{
	if (screen->details.is_open)
		screen->details.first_line += rows;
	else
		board_move(&screen->board, rows);
}

static void obey_in_lists(struct screen *screen, enum command command)
{
	if (command == COMMAND_NEXT_LIST || command == COMMAND_PREVIOUS_LIST)
		board_jump(&screen->board, command == COMMAND_NEXT_LIST ? 1 : -1);
	else if (command == COMMAND_NEXT_SORT || command == COMMAND_PREVIOUS_SORT)
		board_shift_sort(&screen->board, command == COMMAND_NEXT_SORT ? 1 : -1);
	else if (command == COMMAND_OPEN)
		open_details(screen);
}

static void obey(struct screen *screen, enum command command)
{
	if (command != COMMAND_RESIZE)
		set_message(screen, NULL);
	switch (command) {
	case COMMAND_QUIT:
		screen->is_done = true;
		break;
	case COMMAND_UP:
	case COMMAND_DOWN:
		move(screen, command == COMMAND_UP ? -1 : 1);
		break;
	case COMMAND_PAGE_UP:
	case COMMAND_PAGE_DOWN:
		move(screen, command == COMMAND_PAGE_UP ? -PAGE_ROWS : PAGE_ROWS);
		break;
	case COMMAND_BACK:
		close_details(&screen->details);
		break;
	case COMMAND_PAUSE:
		screen->board.is_paused = !screen->board.is_paused;
		break;
	case COMMAND_SAVE:
		screen->wants_save = true;
		set_message(screen, "Saving…");
		break;
	case COMMAND_RESIZE:
		screen->details.is_stale = screen->details.is_open;
		break;
	default:
		if (!screen->details.is_open)
			obey_in_lists(screen, command);
	}
}

static bool awaits_frames(const struct screen *screen)
{
	return !screen->board.is_paused && screen->board.frame.end == END_RUNNING;
}

static void begin_errand(struct screen *screen)
{
	struct errand *errand = &screen->errand;
	struct details *details = &screen->details;

	errand->saves = screen->wants_save;
	errand->takes_frame = awaits_frames(screen) && !screen->is_done &&
			      (screen->sampling_is_over || now_ns() >= screen->pace->due_ns);
	errand->most_rows = board_rows_needed(&screen->board);
	errand->completes_frame = !errand->takes_frame && errand->shown->summary &&
				  errand->shown->most_rows < errand->most_rows;
	errand->reports = details->is_open && (details->is_stale || errand->takes_frame);
	if (!errand->saves && !errand->takes_frame && !errand->completes_frame && !errand->reports)
		return;
	for (int i = 0; details->options[i]; i++)
		errand->options[i] = xstrdup(details->options[i]);
	errand->width = terminal_width();
	screen->wants_save = details->is_stale = false;
	errand_begin(errand);
}

static void take_frame(struct screen *screen, struct frame frame)
{
	pace_advance(screen->pace, frame.cost_ns);
	screen->is_done |= !screen->pace->frames_left;
	if (screen->board.is_paused)
		frame_free(&frame);
	else
		board_show(&screen->board, frame);
}

static void finish_errand(struct screen *screen)
{
	struct errand *errand = &screen->errand;
	struct details *details = &screen->details;

	errand_finish(errand);
	if (errand->saves) {
		set_message(screen, errand->message);
		free(screen->last_save);
		screen->last_save = errand->message;
	}
	if (errand->takes_frame)
		take_frame(screen, errand->frame);
	if (errand->completes_frame)
		board_show(&screen->board, errand->frame);
	if (!errand->reports)
		return;
	/* Meanwhile the user may have left, or asked for another. */
	bool is_wanted = details->is_open && !details->is_stale;

	free(is_wanted ? details->text : errand->report);
	if (is_wanted)
		details->text = errand->report;
}

static void note_end_of_sampling(struct screen *screen)
{
	screen->sampling_is_over = true;
	screen->is_done |= feed_was_interrupted(screen->errand.feed);
}

/* SIGWINCH and SIGTSTP, which ncurses handles, can arrive only here. */
static void wait_for_news(struct screen *screen)
{
	enum {
		KEYS,
		SIGNALS,
		ERRAND,
		SAMPLING
	};
	struct pollfd fds[] = {
		[KEYS] = {STDIN_FILENO, POLLIN, 0},
		[SIGNALS] = {screen->signals_fd, POLLIN, 0},
		[ERRAND] = {screen->errand.done_fd, POLLIN, 0},
		[SAMPLING] = {screen->sampling_is_over ? -1 : screen->errand.feed->ended_fd, POLLIN,
			      0},
	};
	uint64_t time_ns = now_ns();
	uint64_t left_ns = MAX(screen->pace->due_ns, time_ns) - time_ns;
	struct timespec left = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};
	sigset_t blocked;

	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	sigdelset(&blocked, SIGWINCH);
	sigdelset(&blocked, SIGTSTP);
	ppoll(fds, ARRAY_LENGTH(fds),
	      awaits_frames(screen) && !screen->errand.is_running ? &left : NULL, &blocked);
	screen->is_done |= fds[SIGNALS].revents || (fds[KEYS].revents & ~POLLIN);
	if (fds[SAMPLING].revents)
		note_end_of_sampling(screen);
	if (fds[ERRAND].revents)
		finish_errand(screen);
}

static int watch_ending_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGQUIT);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* A profile that was asked for is written first. */
static void leave(struct screen *screen)
{
	terminal_close();
	while (screen->wants_save || (screen->errand.is_running && screen->errand.saves)) {
		if (!screen->errand.is_running)
			begin_errand(screen);
		finish_errand(screen);
	}
	if (screen->last_save)
		warnx("%s", screen->last_save);
}

int screen_run(struct feed *feed, struct pace *pace)
{
	static struct screen screen;

	screen.pace = pace;
	screen.signals_fd = watch_ending_signals();
	screen.errand =
		(struct errand){feed, eventfd(0, EFD_CLOEXEC), .shown = &screen.board.frame};
	board_init(&screen.board, feed->pid, true);
	terminal_open();
	while (!screen.is_done) {
		draw(&screen);
		if (!screen.errand.is_running)
			begin_errand(&screen);
		wait_for_news(&screen);
		for (enum command command; (command = terminal_read()) != COMMAND_NONE;)
			obey(&screen, command);
	}
	leave(&screen);
	/* The screen has gone, so the frame that was counted to is left behind as text. */
	if (!pace->frames_left)
		plain_print(&screen.board);
	return EXIT_SUCCESS;
}
