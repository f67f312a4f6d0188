/* Writes checkpoints and the last profile in the background, and answers those who wait. */
#ifndef QPROF_SERVE_SAVING_H
#define QPROF_SERVE_SAVING_H

#include "dedicated/sample/recording.h"
#include "dedicated/serve/settings.h"
#include "dedicated/write/output.h"
#include "lib/contract/session.h"

/* A client that waits for the profile. */
struct waiter {
	int fd;
	uint64_t write_number; /* that it waits for */
	bool is_launcher;
};

struct saving {
	const struct settings *settings;
	struct recording *recording;
	struct output *output;
	struct launch *launch;
	VECTOR(struct waiter) waiters;
	uint64_t checkpoint_ns;

	/* One write at a time, on a thread of its own. */
	pthread_t writer;
	int written_fd;
	bool has_writer;
	bool is_writing;
	bool is_final;
	uint64_t writes_begun;
	uint64_t writes_wanted;
	uint64_t farewell_write; /* the one that follows the end of the program, or 0 */
	uint64_t write_cpu_ns;
	int write_error;
	int reported_error;
};

void saving_begin(struct saving *saving, int events_fd, const struct settings *settings,
		  struct recording *recording, struct output *output, struct launch *launch);

/* Each asks for a write that begins after now. `fd` is a client to answer then, or -1. */
void saving_request(struct saving *saving, int fd);
void saving_request_farewell(struct saving *saving, int fd);

/* Does nothing before the first snapshot: an earlier run's profile is worth more. */
void saving_request_checkpoint(struct saving *saving);

/* Begins a write if one is due. `living` is a process that has outlived the program, or 0. */
void saving_advance(struct saving *saving, pid_t living);

/* One of these two ends it, at a time when no write is under way. */
void saving_begin_final(struct saving *saving, enum run_end end, int status);
void saving_cancel(struct saving *saving);

/* The writer has signalled that it is done. */
void saving_finish(struct saving *saving);

void saving_send_heartbeats(const struct saving *saving);

/* Sends an answer and closes the connection. */
void answer_client(int fd, enum answer answer, const char *text);

#endif
