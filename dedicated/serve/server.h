/* Serves one session: registrations, deaths, commands and checkpoints. */
#ifndef QPROF_SERVE_SERVER_H
#define QPROF_SERVE_SERVER_H

#include "dedicated/cli/settings.h"
#include "dedicated/sample/samplers.h"
#include "dedicated/write/output.h"
#include "lib/contract/session.h"

/* A client that waits for the profile. */
struct waiter {
	int fd;
	uint64_t write_number; /* that it waits for */
	bool is_launcher;
};

struct watched_process {
	pid_t pid;
	int fd; /* a pidfd, or -1: then it is polled */
};

struct server {
	struct settings settings;
	struct launch launch;
	struct placement placement;
	struct output output;
	const char *shown_path; /* as the user gave it */
	struct recording recording;
	struct samplers samplers;
	VECTOR(int) dedicated_cpus;
	char secret[SESSION_SECRET_CHARS + 1];

	int epoll_fd;
	int listener_fd;
	unsigned connections;  /* that have yet to speak */
	uint64_t connected_ns; /* when the last of those came */
	VECTOR(struct watched_process) processes;
	VECTOR(struct waiter) waiters;

	pid_t program;
	pid_t launcher; /* qprof record, or 0 */
	bool program_has_ended;
	bool expects_status; /* from qprof record */
	bool has_status;
	enum run_end end;
	int status;

	/* Moments, or 0 for never. */
	uint64_t adopt_ns; /* to follow a program that has not loaded libqprof */
	uint64_t start_ns;
	uint64_t stop_ns;
	uint64_t checkpoint_ns;
	uint64_t heartbeat_ns;
	uint64_t drain_ns;
	uint64_t exits_drained;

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

/* Returns once the last profile is written. */
void server_run(struct server *server);

#endif
