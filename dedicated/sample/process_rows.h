/* The rows of facts.processes: each process's name, arguments, parent and life. */
#ifndef QPROF_SAMPLE_PROCESS_ROWS_H
#define QPROF_SAMPLE_PROCESS_ROWS_H

#include "dedicated/sample/image.h"

/* Sets the `process` and `parent_pid` of a new process's image. */
void process_row_claim(struct facts *facts, struct image *image);

/* A process keeps its row through exec, and `replaced` is what it was before. */
void process_row_keep(struct facts *facts, struct image *image, const struct image *replaced);

/* The row takes the name and arguments of the process's latest program. */
void process_row_rename(struct facts *facts, const struct image *image);

/* Looks, once, for a title that a server's forked child has written over its arguments. */
void process_row_follow_title(struct facts *facts, struct image *image);

void process_row_release(struct facts *facts, const struct image *image, uint64_t end_ns);

#endif
