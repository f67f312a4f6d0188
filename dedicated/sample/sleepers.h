/*
 * Where a thread stands while it waits or sleeps. Two callers can stand at one instruction and
 * depth, so what cannot be read of this very wait or sleep stays unknown.
 */
#ifndef QPROF_SAMPLE_SLEEPERS_H
#define QPROF_SAMPLE_SLEEPERS_H

#include "dedicated/sample/procfs.h"
#include "dedicated/sample/source.h"

struct recording;
struct sighting;

/* A thread's present wait and its last sleep outside any. Each is looked into only once. */
struct sleeper {
	int32_t wait_tail;
	struct awaited_object awaited; /* what its source has made of the sleep */
	int32_t poll_class;            /* from 1, if it is between looks at a lock or a flag */
	struct stack_reading reading;  /* like `awaited`, if that is outside the program */
	struct activity sleep;
	bool knows_its_sleep; /* its stack was read */
	struct last_look {
		uint32_t frames_hash;
		struct task_schedstat schedstat;
	} last_look; /* at the stack of a sleep */
	struct seen_file {
		int fd;
		int32_t target;
		bool is_used;
		bool has_changed;
	} files[4];
};

#define NO_SLEEPER                                                                                 \
	((struct sleeper){.wait_tail = -1,                                                         \
			  .awaited.object_class = -1,                                              \
			  .sleep = {.where = {-1, -1, -1}, .object_class = -1, .target = -1}})

/* Gives the sighting of a wait its native stack. */
void sleepers_show_wait(struct recording *recording, struct sighting *sighting, bool is_new);

/* A wait may have gone on to sleep for another object. `has_run` is since it was last seen. */
void sleepers_show_next_object(struct sighting *sighting, bool has_run);

/* For a thread that was seen asleep outside any wait that its source knows. */
void sleepers_look_into(struct recording *recording, const struct sighting *sighting);
void sleepers_show_sleep(struct sighting *sighting);

/* Whether the thread has begun or ended a wait since it was observed. */
bool sleepers_has_moved_on(const struct sighting *sighting);

#endif
