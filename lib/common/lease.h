/*
 * A run's lease on its output: a hidden file beside it, which lasts until the final profile is in
 * place. The run holds a lock on it. It has the modification time of the profile that the run found
 * there, and names processes of the run. See docs/profile-format.md.
 */
#ifndef QPROF_COMMON_LEASE_H
#define QPROF_COMMON_LEASE_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct lease {
	char *path; /* of the hidden file, or NULL while there is no lease */
	int fd;
	bool was_abandoned; /* by an earlier run */
};

/* Returns 0, EBUSY if another run has the output, or another errno value. */
int lease_take(struct lease *lease, const char *output);

/*
 * Names a process that must end before the final profile is written, and the qprof record that
 * waits for it, or 0. Returns 0 or an errno value.
 */
int lease_name_processes(const struct lease *lease, pid_t program, pid_t launcher);

/* False once the file has been deleted. */
bool lease_stands(const struct lease *lease);

/* An abandoned lease stays, to tell readers that the run did not write its profile. */
void lease_release(struct lease *lease);
void lease_abandon(struct lease *lease);

/* Another run's lease, as seen from outside. */
struct lease_view {
	enum {
		LEASE_NONE,
		LEASE_RUNNING,
		LEASE_ENDING, /* the final profile is on its way */
		LEASE_ABANDONED,
	} state;
	bool is_awaited; /* by its qprof record */
	struct timespec older_profile;
};

struct lease_view lease_inspect(const char *output);

/* Whether this is still the file that the leasing run found. */
bool lease_is_newer(const struct lease_view *view, const struct stat *profile);

bool process_is_alive(pid_t pid);

#endif
