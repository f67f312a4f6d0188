/* The processes of a run, and how its program ended. */
#ifndef QPROF_SERVE_WATCH_H
#define QPROF_SERVE_WATCH_H

#include "dedicated/sample/recording.h"
#include "dedicated/write/profile.h"

struct watched_process {
	pid_t pid;
	int fd;          /* a pidfd, or -1: then it is polled */
	bool is_gone;    /* but registrations that it sent may still be queued */
	bool is_overdue; /* a round of events has ended since */
};

struct watch {
	int events_fd;
	struct recording *recording;
	VECTOR(struct watched_process) processes;
	pid_t program;
	pid_t launcher;            /* qprof record, or 0 */
	uint64_t loading_until_ns; /* 0 once any process has registered */
	bool program_has_image;
	bool program_has_ended;
	bool never_ran;
	bool expects_status; /* from qprof record */
	bool has_status;
	enum run_end end;
	int status;
};

void watch_begin(struct watch *watch, int events_fd, struct recording *recording, pid_t program,
		 pid_t launcher);

/* Records a process until it dies. `region_fd` is -1 if it has not loaded libqprof. */
void watch_add_image(struct watch *watch, pid_t pid, int region_fd);

bool watch_has(const struct watch *watch, pid_t pid);

/* Ends the recording of every process, though they run on. */
void watch_leave(struct watch *watch);

/* The process is ended two rounds later, so that an exec that was queued is no new process. */
void watch_note_death(struct watch *watch, pid_t pid);

/* Call it after each round of events that left none out. */
void watch_end_round(struct watch *watch);

/* Whether a process is waiting for another round to end. */
bool watch_has_gone(const struct watch *watch);

/* The first that has not gone, or 0. */
pid_t watch_find_living(const struct watch *watch);

/* Takes the value of a MESSAGE_FINISH. Returns false if it is not the sender's to give. */
bool watch_note_finish(struct watch *watch, pid_t sender, int wait_status);

/* Looks at the launcher, and at the processes that have no pidfd. */
void watch_poll(struct watch *watch);

#endif
