/* The rows of facts.threads, which threads share when there are very many. */
#ifndef QPROF_SAMPLE_THREAD_ROWS_H
#define QPROF_SAMPLE_THREAD_ROWS_H

#include "dedicated/sample/recording.h"

/* A row for a new thread, or -1. */
int32_t row_claim(struct recording *recording, struct image *image,
		  const struct thread_identity *identity);
void row_release(struct recording *recording, int32_t id, pid_t tid, uint64_t end_ns);

/* The entry of a thread that has been seen lately, or NULL. */
struct tid_row *tid_row(const struct recording *recording, pid_t tid);

/* The row of a thread that has been seen lately, or -1. */
int32_t thread_of_tid(const struct recording *recording, pid_t tid);

/* The row of a thread that was seen to be gone before its exit record could be read, or -1. */
int32_t row_awaiting_exit(const struct recording *recording, const struct image *image, pid_t tid);

void row_set_totals(struct thread_facts *row, const struct thread_totals *earlier,
		    const struct thread_totals *own);
void row_set_name(struct thread_facts *row, const char *given, const char *comm,
		  const char *inherited_comm);

#endif
