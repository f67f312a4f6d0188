/* qprof stop, start and snapshot. */
#include "dedicated/cli/client.h"
#include "dedicated/cli/commands.h"
#include "dedicated/sample/maps.h"
#include "dedicated/serve/settings.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

/* A profiled process, and the qprof record above it, map a memfd named after their session. */
static void find_session(int pid, char *session)
{
	FILE *maps = maps_open(pid);
	char line[PATH_MAX + 128];

	if (!maps && errno == ENOENT)
		errx(EXIT_FAILURE, "there is no process %d", pid);
	if (!maps)
		err(EXIT_FAILURE, "process %d can be controlled only by its own user or root", pid);
	while (fgets(line, sizeof(line), maps)) {
		const char *name = strstr(line, "/memfd:" SESSION_NAME_PREFIX);

		if (name) {
			snprintf(session, SESSION_NAME_CHARS + 1, "%s", name + strlen("/memfd:"));
			fclose(maps);
			return;
		}
	}
	errx(EXIT_FAILURE,
	     "process %d is not being profiled; start it with qprof record, or link it with "
	     "-lqprof",
	     pid);
}

int control_main(int argc, char **argv)
{
	enum message_type type = strcmp(argv[0], "stop") == 0    ? MESSAGE_STOP
				 : strcmp(argv[0], "start") == 0 ? MESSAGE_START
								 : MESSAGE_SNAPSHOT;
	char session[SESSION_TEXT_BYTES] = "";
	char text[ANSWER_BYTES];
	int pid;

	if (argc == 2 && strcmp(argv[1], "--help") == 0) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (argc != 2 || !parse_count(argv[1], 1, INT_MAX, &pid))
		errx(EXIT_USAGE, "usage: qprof %s PID", argv[0]);
	find_session(pid, session);

	int connection = client_send(session, type, 0);

	if (connection < 0)
		err(EXIT_FAILURE, "cannot reach the sampler of process %d", pid);

	enum answer answer = client_await(connection, text, sizeof(text));

	warnx("%s", text);
	return answer == ANSWER_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
