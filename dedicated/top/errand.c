#include "dedicated/top/errand.h"

#include <stdlib.h>
#include <sys/eventfd.h>

static void *run(void *argument)
{
	struct errand *errand = argument;

	if (errand->saves)
		errand->message = feed_save(errand->feed);
	if (errand->takes_frame)
		errand->frame = feed_take(errand->feed, errand->most_rows);
	if (errand->completes_frame)
		errand->frame = feed_complete(errand->feed, errand->shown);
	if (errand->reports)
		errand->report = feed_report(errand->feed,
					     errand->takes_frame ? &errand->frame : errand->shown,
					     errand->options, errand->width);
	eventfd_write(errand->done_fd, 1);
	return NULL;
}

void errand_begin(struct errand *errand)
{
	errand->is_running = true;
	errand->has_thread = pthread_create(&errand->thread, NULL, run, errand) == 0;
	if (!errand->has_thread)
		run(errand);
}

void errand_finish(struct errand *errand)
{
	eventfd_t count;

	eventfd_read(errand->done_fd, &count);
	if (errand->has_thread)
		pthread_join(errand->thread, NULL);
	errand->is_running = false;
	for (int i = 0; i < MOST_DETAIL_OPTIONS; i++) {
		free(errand->options[i]);
		errand->options[i] = NULL;
	}
}
