/* The rows of facts.threads, which threads share when there are very many. */
#ifndef QPROF_SAMPLE_THREAD_ROWS_H
#define QPROF_SAMPLE_THREAD_ROWS_H

#include "dedicated/sample/image.h"

#define TID_CACHE_SETS 4096
#define TID_CACHE_WAYS 4

struct thread_rows {
	struct facts *facts;
	VECTOR(int32_t) idle; /* rows that later threads may share */
	struct tid_row {
		pid_t tid;
		int32_t thread;
		uint64_t start_ns;
		uint64_t exit_ns; /* from its source, once that has told of its end */
		bool is_alive;
	} tids[TID_CACHE_SETS][TID_CACHE_WAYS];
};

/* A row for a new thread, or -1. */
int32_t row_claim(struct thread_rows *rows, const struct image *image,
		  const struct thread_start *start);
void row_release(struct thread_rows *rows, int32_t id, pid_t tid, uint64_t end_ns);

/* The entry of a thread that has been seen lately, or NULL. */
struct tid_row *tid_row(const struct thread_rows *rows, pid_t tid);

/* The row of a thread that has been seen lately, or -1. */
int32_t thread_of_tid(const struct thread_rows *rows, pid_t tid);

/* The row of a thread that was seen to be gone before its exit record could be read, or -1. */
int32_t row_awaiting_exit(const struct thread_rows *rows, const struct image *image, pid_t tid);

void row_set_totals(struct thread_facts *row, const struct thread_totals *earlier,
		    const struct thread_totals *own);
void row_set_name(struct thread_facts *row, const char *given, const char *comm,
		  const char *inherited_comm);

#endif
