/* Does the screen's slow work on another thread, so that keys are answered meanwhile. */
#ifndef QPROF_TOP_ERRAND_H
#define QPROF_TOP_ERRAND_H

#include "dedicated/top/feed.h"
#include "dedicated/top/panels.h"

struct errand {
	struct feed *feed;
	int done_fd; /* readable once errand_finish() will not wait */
	bool is_running;
	bool has_thread;
	pthread_t thread;

	/* What to do, in this order. */
	bool saves;
	bool takes_frame;
	bool completes_frame; /* the one shown, if it takes none */
	bool reports;
	size_t most_rows;
	const struct frame *shown; /* to report on, if it takes none */
	char *options[MOST_DETAIL_OPTIONS];
	int width;

	/* What came of each, for the caller to take over. */
	char *message;
	struct frame frame;
	char *report;
};

void errand_begin(struct errand *errand);

/* Frees the options. */
void errand_finish(struct errand *errand);

#endif
