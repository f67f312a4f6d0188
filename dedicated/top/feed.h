/* Samples a running process in the background, and has qprof-dump draw the conclusions. */
#ifndef QPROF_TOP_FEED_H
#define QPROF_TOP_FEED_H

#include "dedicated/serve/server.h"
#include "dedicated/serve/target.h"

#include <jansson.h>

struct feed {
	struct server server;
	pid_t pid;
	uint64_t window_ns; /* how far back a frame looks */
	char *reporter;     /* the path of qprof-dump */
	int ended_fd;       /* readable once the sampling is over */
};

/* Printing and parsing the rows that no screen shows would be a third of a frame's cost. */
#define FIRST_ROWS 32
#define ALL_ROWS 1000000

/* The latest stretch of the run, at one moment. */
struct frame {
	int profile_fd;
	uint64_t from_ns; /* where the stretch begins in that profile */
	size_t most_rows; /* of each of the summary's tables */
	json_t *summary;  /* or NULL */
	char *problem;    /* if there is no summary */
	enum run_end end;
	uint64_t cost_ns; /* the CPU time that it took */
};

/* Says why, and returns false, if it cannot. SIGINT, SIGTERM and SIGHUP end the sampling. */
bool feed_start(struct feed *feed, const struct target *target, uint64_t window_ns);

/* Was it a signal that ended it? */
bool feed_was_interrupted(struct feed *feed);

/* Only one of feed_take() and feed_save() may run at a time, on any thread. */
struct frame feed_take(struct feed *feed, size_t most_rows);

/* The same stretch, with all rows. */
struct frame feed_complete(const struct feed *feed, const struct frame *frame);
void frame_free(struct frame *frame);

/* Writes all that was sampled to a new file. Returns what to tell the user; the caller frees it. */
char *feed_save(struct feed *feed);

/* What qprof-dump prints of the frame, or its complaint. `options` ends with NULL. To be freed. */
char *feed_report(const struct feed *feed, const struct frame *frame, char *const *options,
		  int width);

#endif
