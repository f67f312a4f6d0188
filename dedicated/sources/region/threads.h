/* The threads in the region's slots, and those that have ended. See struct source_methods. */
#ifndef QPROF_SOURCES_REGION_THREADS_H
#define QPROF_SOURCES_REGION_THREADS_H

#include "dedicated/sample/source.h"

void threads_list(struct source *source, tid_list *tids);
bool threads_identify(struct source *source, struct source_thread thread,
		      struct thread_start *start);
bool threads_report(struct source *source, struct source_thread thread,
		    struct thread_report *report);
void threads_collect_ends(struct source *source, thread_end_list *ends);

#endif
