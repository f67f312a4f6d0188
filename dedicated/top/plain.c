#include "dedicated/serve/events.h"
#include "dedicated/top/board.h"
#include "dedicated/top/outputs.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_WIDTH 100
#define FRAME_HEIGHT 48

bool plain_print(struct board *board)
{
	const char *columns = getenv("COLUMNS");
	struct sheet sheet = {0};

	if (!columns || !parse_count(columns, 20, 1000, &sheet.width))
		sheet.width = USUAL_WIDTH;
	board_draw(board, FRAME_HEIGHT, &sheet);
	sheet_line(&sheet);
	sheet_print(&sheet, stdout);
	sheet_free(&sheet);
	return fflush(stdout) == 0;
}

int plain_run(struct feed *feed, struct pace *pace)
{
	static struct board board;
	struct pollfd ended = {feed->ended_fd, POLLIN, 0};

	board_init(&board, feed->pid, false);
	while (pace->frames_left && board.frame.end == END_RUNNING) {
		TEMP_FAILURE_RETRY(poll(&ended, 1, milliseconds_until(pace->due_ns, now_ns())));
		board_show(&board, feed_take(feed, FIRST_ROWS));
		pace_advance(pace, board.frame.cost_ns);
		if (board.frame.problem) {
			warnx("%s", board.frame.problem);
			return EXIT_QPROF_FAILED;
		}
		if (plain_print(&board))
			continue;
		/* A reader such as head has had enough. */
		if (errno == EPIPE)
			break;
		warn("cannot write the output");
		return EXIT_QPROF_FAILED;
	}
	return EXIT_SUCCESS;
}
