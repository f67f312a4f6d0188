/* qprof top: shows a running process's conclusions as they change. */
#include "dedicated/cli/commands.h"
#include "dedicated/serve/inherited.h"
#include "dedicated/top/outputs.h"
#include "dedicated/top/terminal.h"

#include <err.h>
#include <getopt.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define USAGE "qprof top [--interval TIME] [--count N] PID"
/* The sampler settles its snapshots no more often. */
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_S)
/* How far back a frame looks, unless frames are further apart. */
#define WINDOW_NS (10 * NS_PER_S)

static pid_t read_arguments(int argc, char **argv, struct pace *pace)
{
	static const struct option options[] = {{"interval", required_argument, NULL, 'd'},
						{"count", required_argument, NULL, 'n'},
						{"help", no_argument, NULL, 'h'},
						{0}};
	int pid;

	argv[0] = "qprof top";
	for (int code; (code = getopt_long(argc, argv, "d:n:h", options, NULL)) != -1;) {
		if (code == 'h') {
			print_usage(stdout);
			exit(EXIT_SUCCESS);
		}
		if (code == '?')
			errx(EXIT_USAGE, "usage: " USAGE);
		if (code == 'n' && !parse_count(optarg, 1, INT_MAX, &pace->frames_left))
			errx(EXIT_USAGE, "--count needs a number of frames from 1, not '%s'",
			     optarg);
		if (code == 'd' && (!parse_duration(optarg, &pace->interval_ns) ||
				    pace->interval_ns < SHORTEST_INTERVAL_NS ||
				    pace->interval_ns > LONGEST_INTERVAL_NS))
			errx(EXIT_USAGE, "--interval needs a time from 100ms to 1h, not '%s'",
			     optarg);
	}
	if (optind != argc - 1)
		errx(EXIT_USAGE, "which process? Usage: " USAGE);
	if (!parse_count(argv[optind], 1, INT_MAX, &pid))
		errx(EXIT_USAGE, "'%s' is not the number of a process; usage: " USAGE,
		     argv[optind]);
	return pid;
}

/* Reports are in UTF-8 whatever the locale. */
static void use_utf8(void)
{
	if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C.UTF-8");
}

/* What is done to the process's settings must be done before there are other threads. */
static void prepare_for_screen(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGQUIT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	/* ncurses would take these over the terminal's own size, and never follow a resize. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
}

int top_main(int argc, char **argv)
{
	static struct feed feed;
	static struct target target;
	struct pace pace = {.frames_left = -1};
	pid_t pid = read_arguments(argc, argv, &pace);

	inherited_fill_streams();
	use_utf8();
	bool has_screen = terminal_is_capable();

	if (has_screen)
		prepare_for_screen();
	if (!target_open(&target, pid) ||
	    !feed_start(&feed, &target, MAX(WINDOW_NS, pace.interval_ns)))
		return EXIT_QPROF_FAILED;
	pace_begin(&pace);
	/* Other threads may be amid a frame, so nothing is torn down. The output has been flushed.
	 */
	_exit(has_screen ? screen_run(&feed, &pace) : plain_run(&feed, &pace));
}
