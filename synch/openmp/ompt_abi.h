/* The parts of the OpenMP 5.1 tool interface that qprof uses. The standard fixes these numbers. */
#ifndef QPROF_SYNCH_OPENMP_OMPT_ABI_H
#define QPROF_SYNCH_OPENMP_OMPT_ABI_H

#include <stdint.h>

enum ompt_event {
	OMPT_PARALLEL_BEGIN = 3,
	OMPT_PARALLEL_END = 4,
	OMPT_TASK_CREATE = 5,
	OMPT_TASK_SCHEDULE = 6,
	OMPT_IMPLICIT_TASK = 7,
	OMPT_SYNC_REGION_WAIT = 16,
};

enum ompt_endpoint {
	OMPT_BEGIN = 1,
	OMPT_END = 2,
};

enum ompt_sync_kind {
	OMPT_BARRIER_IMPLICIT = 2, /* before 5.1: of a region or of a work share */
	OMPT_TASKWAIT = 5,
	OMPT_TASKGROUP = 6,
	OMPT_BARRIER_OF_REGION = 9,
	OMPT_BARRIER_OF_TEAMS = 10,
};

enum ompt_task_status {
	OMPT_TASK_COMPLETE = 1,
	OMPT_TASK_YIELD = 2,
	OMPT_TASK_CANCEL = 3,
	OMPT_TASK_DETACH = 4,
	OMPT_TASK_SWITCH = 7,
	OMPT_TASKWAIT_COMPLETE = 8,
};

#define OMPT_TASK_IS_TASKWAIT 0x10

/* A word that the runtime keeps for the tool, with each region and task. */
union ompt_data {
	uint64_t value;
	void *pointer;
};

struct ompt_frame {
	void *exit_frame; /* NULL once the task's body has returned */
	void *enter_frame;
};

typedef void *ompt_look_up(const char *name);
typedef int ompt_set_callback(enum ompt_event event, void *callback);
typedef int ompt_get_task_info(int ancestor, int *flags, union ompt_data **task,
			       struct ompt_frame **frame, union ompt_data **parallel, int *thread);

struct ompt_tool {
	int (*initialize)(ompt_look_up *look_up, int device, union ompt_data *data);
	void (*finalize)(union ompt_data *data);
	union ompt_data data;
};

#endif
