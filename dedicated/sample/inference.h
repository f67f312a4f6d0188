/*
 * A source outside the program sees no wait begin or end. What it reads in each thread's stack is
 * put together here: the waits of running threads, and the state of OpenMP's teams.
 */
#ifndef QPROF_SAMPLE_INFERENCE_H
#define QPROF_SAMPLE_INFERENCE_H

#include "dedicated/sample/source.h"

struct recording;
struct sighting;
struct snapshot;

/* What a sample of such a source needs, beyond its activity, until its window closes. */
struct clue {
	struct team_reading team;
	uint64_t address;
	uint64_t deadline_ns;
	int32_t stack; /* the one in the window's matching that was taken for it, or -1 */
	bool is_inferred;
	bool is_shared;
	bool is_parked;
	bool expects_stack;
};

struct task_inference {
	struct stack_sample last; /* of an earlier window; its moment is 0 if there was none */
	pid_t own_tid;            /* in its pid namespace; 0 until it is needed */
	int32_t blocker; /* the thread that its object names, if it `is_blocked` with no deadline */
	bool is_blocked;
	bool is_openmp_worker;
	bool opens_regions;
};

/* A process's latest OpenMP region. */
struct image_inference {
	code_t region;
	int32_t opener;
};

#define NO_IMAGE_INFERENCE ((struct image_inference){.opener = -1})

static inline bool source_is_inferred(const struct source *source)
{
	return source->methods->read_sleep;
}

/* Asks for the stacks of the threads that the kernel has just shown to be runnable. */
void inference_request_stacks(struct recording *recording, struct snapshot *snapshot);

/* Gives a sighting what was read of its sleep. */
void inference_show_sleep(struct sighting *sighting, const struct stack_reading *reading);

/* Completes the window's activities from the stacks that have come. */
void inference_complete_window(struct recording *recording);

#endif
