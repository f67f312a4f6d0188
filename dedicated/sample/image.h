/* One process from its start or exec until its end or next exec, and the source that watches it. */
#ifndef QPROF_SAMPLE_IMAGE_H
#define QPROF_SAMPLE_IMAGE_H

#include "dedicated/sample/channels.h"
#include "dedicated/sample/inference.h"

#include <time.h>

struct image {
	struct source *source;
	struct process_report report; /* as of the last image_catch_up() */
	pid_t pid;
	pid_t parent_pid; /* or 0 */
	int32_t process;
	int32_t limit;        /* in the recording's quotas, or -1 */
	uint64_t limit_round; /* in which that was read */
	bool is_title_read;
	uint64_t start_ns;
	bool has_handed_over; /* its first thread, to the program that it executed */

	tid_list listed;                   /* by slot, as the source last gave them */
	VECTOR(struct task *) slot_tasks;  /* by slot; NULL where there is none */
	VECTOR(struct task *) stray_tasks; /* threads that have no slot */
	struct inventory inventory;
	struct image_inference inference;
	int kernel_threads;
	int unlisted_threads; /* of those, the ones that the last search did not find */
	bool has_cpu_clock;
	clockid_t cpu_clock;
	/* At least this much of that is not in its tasks' `seen`: of threads ended or not asked. */
	int64_t unexplained_ns;
	uint64_t resident_pages, peak_pages;
	uint64_t children_ticks;
	bool knows_children_ticks;
	uint64_t unseen_snapshots; /* in which /proc had nothing on it */
	uint64_t exec_ns;          /* when it seemed to be running another program, or 0 */
	uint64_t other_stack;      /* the last start of a stack that made it seem so */
};

/* Takes over the source. */
struct image *image_open(struct source *source);
void image_close(struct image *image);

void image_catch_up(struct image *image);

/* Brings `listed` up to date. */
void image_list_threads(struct image *image);

#endif
