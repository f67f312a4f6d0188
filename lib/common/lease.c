#include "lib/common/lease.h"

#include "lib/common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
#define LINE_BYTES 128

static char *lease_path(const char *output)
{
	const char *slash = strrchr(output, '/');
	const char *name = slash ? slash + 1 : output;

	return xasprintf("%.*s.%s.run", (int)(name - output), output, name);
}

/* A pid means something only on its host and in its namespace. Returns the line's length. */
static int describe_processes(char *line, pid_t program, pid_t launcher)
{
	struct utsname system = {0};
	struct stat pids = {0};

	uname(&system);
	stat("/proc/self/ns/pid", &pids);
	return snprintf(line, LINE_BYTES, "%10d %10d %ju %s\n", program, launcher,
			(uintmax_t)pids.st_ino, system.nodename);
}

bool lease_stands(const struct lease *lease)
{
	struct stat opened;
	struct stat named;

	return lease->path && fstat(lease->fd, &opened) == 0 && stat(lease->path, &named) == 0 &&
	       opened.st_ino == named.st_ino;
}

/* Unlike flock(), this kind of lock can be seen without being taken. */
static int open_and_lock(struct lease *lease, const char *output)
{
	lease->was_abandoned = access(lease->path, F_OK) == 0;
	/* It may be another user's. */
	if (lease->was_abandoned && access(lease->path, W_OK) != 0 && errno == EACCES &&
	    (lease_inspect(output).state != LEASE_ABANDONED || unlink(lease->path) != 0))
		return EBUSY;
	lease->fd = open(lease->path, O_RDWR | O_CREAT | OPEN_FLAGS, 0666);
	if (lease->fd < 0)
		return errno;
	/* A file system without locks gives another error, and cannot keep runs apart. */
	if (fcntl(lease->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
	    (errno == EAGAIN || errno == EACCES))
		return EBUSY;
	return 0;
}

int lease_take(struct lease *lease, const char *output)
{
	struct stat profile = {0};

	for (;;) {
		*lease = (struct lease){lease_path(output), -1, false};

		int error = open_and_lock(lease, output);

		/* Its last holder may have deleted it just before letting go. */
		if (!error && lease_stands(lease))
			break;
		lease_abandon(lease);
		if (error)
			return error;
	}
	stat(output, &profile);
	futimens(lease->fd, (struct timespec[]){{0, UTIME_OMIT}, profile.st_mtim});
	return 0;
}

int lease_name_processes(const struct lease *lease, pid_t program, pid_t launcher)
{
	char line[LINE_BYTES];
	struct stat before;

	if (fstat(lease->fd, &before) != 0)
		return errno;

	int error = pwrite(lease->fd, line, describe_processes(line, program, launcher), 0) < 0
			    ? errno
			    : 0;

	futimens(lease->fd, (struct timespec[]){{0, UTIME_OMIT}, before.st_mtim});
	return error;
}

void lease_abandon(struct lease *lease)
{
	if (lease->path && lease->fd >= 0)
		close(lease->fd);
	free(lease->path);
	*lease = (struct lease){.fd = -1};
}

void lease_release(struct lease *lease)
{
	if (lease_stands(lease))
		unlink(lease->path);
	lease_abandon(lease);
}

static void inspect_processes(struct lease_view *view, int fd)
{
	char line[LINE_BYTES] = "";
	char local[LINE_BYTES];
	char *rest = line;
	bool has_line = pread(fd, line, sizeof(line) - 1, 0) > 0;
	pid_t program = (pid_t)strtol(rest, &rest, 10);
	pid_t launcher = (pid_t)strtol(rest, NULL, 10);
	bool is_local =
		has_line && strncmp(line, local, describe_processes(local, program, launcher)) == 0;

	view->state = is_local && !process_is_alive(program) ? LEASE_ENDING : LEASE_RUNNING;
	view->is_awaited = is_local && process_is_alive(launcher);
}

struct lease_view lease_inspect(const char *output)
{
	struct lease_view view = {.state = LEASE_NONE};
	struct flock lock = {.l_type = F_RDLCK};
	char *path = lease_path(output);
	int fd = open(path, O_RDONLY | OPEN_FLAGS);
	struct stat status;

	free(path);
	if (fd < 0)
		return view;

	bool is_held = fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;

	if (fstat(fd, &status) == 0 && status.st_nlink) {
		view.older_profile = status.st_mtim;
		view.state = LEASE_ABANDONED;
		if (is_held)
			inspect_processes(&view, fd);
	}
	close(fd);
	return view;
}

bool lease_is_newer(const struct lease_view *view, const struct stat *profile)
{
	return view->state != LEASE_NONE && view->older_profile.tv_sec == profile->st_mtim.tv_sec &&
	       view->older_profile.tv_nsec == profile->st_mtim.tv_nsec;
}

/* A zombie is dead, unless it is only the first thread of a process that goes on. */
bool process_is_alive(pid_t pid)
{
	char line[512];
	bool zombie = false;
	bool alone = true;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);

	FILE *status = fopen(line, "re");

	if (!status)
		return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
	while (fgets(line, sizeof(line), status)) {
		if (strncmp(line, "State:", strlen("State:")) == 0)
			zombie = strpbrk(line, "ZX") != NULL;
		if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
			alone = strtol(line + strlen("Threads:"), NULL, 10) <= 1;
	}
	fclose(status);
	return !(zombie && alone);
}
