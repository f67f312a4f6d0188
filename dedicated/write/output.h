/* The profile's file: replaced whole or not at all, and by one run at a time. */
#ifndef QPROF_WRITE_OUTPUT_H
#define QPROF_WRITE_OUTPUT_H

#include "dedicated/write/profile.h"
#include "lib/common/lease.h"

struct output {
	char *path;       /* absolute */
	char *shown_path; /* as the user gave it, unless another run had that */
	bool is_link;     /* the user's path is a symbolic link */
	bool has_moved;
	struct lease lease;
	pid_t program, launcher; /* that the lease names */
	int locked_fd;           /* of the file that is in place, or -1 */
	FILE *stream;            /* a device or pipe, which gets only the last profile; or NULL */
	off_t max_bytes;
	unsigned reductions; /* of detail, that it has taken so far to stay below that */
};

/* Leaves what is at the path as it is. Returns 0 or an errno value, as do the next two. */
int output_open(struct output *output, const char *path);

/* If another run has the path, this says so and takes a new one beside it. */
int output_lease(struct output *output, pid_t program, pid_t launcher);

/* The facts are thinned if they do not fit. */
int output_replace(struct output *output, struct facts *facts, const struct launch *launch);

/* The run goes on for as long as this process does. */
void output_follow(struct output *output, pid_t pid);

/* After a failure, the lease stays to mark what is at the path as an earlier run's. */
void output_close(struct output *output, bool has_failed);

/* Gives up the lease of a run that never began. */
void output_cancel(struct output *output);

/* The path with a tag before its .json, or at its end. The caller frees it. */
char *path_with_tag(const char *path, const char *tag);

#endif
