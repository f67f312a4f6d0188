/* Samples a running process in the background, and has qprof-dump draw the conclusions. */
#ifndef QPROF_TOP_FEED_H
#define QPROF_TOP_FEED_H

#include "dedicated/serve/server.h"
#include "dedicated/serve/target.h"

#include <jansson.h>

/* The most rows of each table that a frame has. */
#define FRAME_ROWS "256"

struct feed {
	struct server server;
	pid_t pid;
	uint64_t window_ns; /* how far back a frame looks */
	char *reporter;     /* the path of qprof-dump */
	int ended_fd;       /* readable once the sampling is over */
};

/* The latest stretch of the run, at one moment. */
struct frame {
	int profile_fd;
	uint64_t from_ns; /* where the stretch begins in that profile */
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
struct frame feed_take(struct feed *feed);
void frame_free(struct frame *frame);

/* Writes all that was sampled to a new file. Returns what to tell the user; the caller frees it. */
char *feed_save(struct feed *feed);

/* What qprof-dump prints of the frame, or its complaint. `options` ends with NULL. To be freed. */
char *feed_report(const struct feed *feed, const struct frame *frame, char *const *options,
		  int width);

#endif
