/* The QPROF_* variables. qprof record sets them from its options, so there is one reader. */
#ifndef QPROF_SERVE_SETTINGS_H
#define QPROF_SERVE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* qprof's own failures, apart from the statuses that a program commonly has. As in env(1). */
#define EXIT_QPROF_FAILED 125

struct settings {
	const char *output; /* a pattern */
	int dedicate;
	int rate_hz; /* or 0 to adapt */
	int scale;   /* or 0 */
	int rank;    /* or -1 */
	bool paused;
	bool events;
	bool stacks;
	bool quiet;
	uint64_t delay_ns;
	uint64_t duration_ns; /* or 0 */
};

/* Says what is wrong, and returns false, if a variable has a bad value. */
bool settings_read(struct settings *settings);

/* The output's path, with %p, %h, %r and %% expanded. The caller frees it. */
char *settings_output_path(const struct settings *settings, pid_t pid);

/* A number of seconds, or of ns, us, ms, s, m or h. */
bool parse_duration(const char *text, uint64_t *duration_ns);
bool parse_count(const char *text, int low, int high, int *count);

#endif
