#include "dedicated/write/output.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_PROFILE_BYTES 50000000
#define READER_PATIENCE_NS (3 * NS_PER_S)
/* For a run that has ended to write its profile. A linked program waits 10 s for its sampler. */
#define PREDECESSOR_PATIENCE_NS (5 * NS_PER_S)
#define MAX_REDUCTIONS 6
#define FIRST_LONGEST_NAME 2048U

/* Opening a FIFO would wait for ever for a reader, and the program with it. */
static int open_stream(struct output *output, bool is_fifo)
{
	uint64_t deadline_ns = now_ns() + READER_PATIENCE_NS;
	int fd;

	while ((fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) < 0) {
		if (errno != ENXIO || !is_fifo)
			return errno;
		if (now_ns() > deadline_ns)
			return EPIPE;
		usleep(5000);
	}
	fcntl(fd, F_SETFL, 0);
	output->stream = fdopen(fd, "w");
	return output->stream ? 0 : errno;
}

int output_open(struct output *output, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	*output = (struct output){
		.shown_path = xstrdup(path), .locked_fd = -1, .max_bytes = MAX_PROFILE_BYTES};
	if (exists && !S_ISREG(status.st_mode)) {
		output->path = xstrdup(path);
		return open_stream(output, S_ISFIFO(status.st_mode));
	}
	/* Renaming would replace a file that the user has made read-only. */
	if (exists && access(path, W_OK) != 0)
		return errno;

	/* The program may change its directory, and a symbolic link must stay one. */
	char *name = xstrdup(path);
	char *resolved = realpath(exists ? name : dirname(name), NULL);
	int error = resolved ? 0 : errno;
	const char *slash = strrchr(path, '/');

	output->is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
	if (resolved)
		output->path = exists ? xstrdup(resolved)
				      : xasprintf("%s/%s", resolved, slash ? slash + 1 : path);
	free(resolved);
	free(name);
	return error;
}

char *path_with_tag(const char *path, const char *tag)
{
	size_t stem = strlen(path);

	if (stem > strlen(".json") && strcmp(path + stem - strlen(".json"), ".json") == 0)
		stem -= strlen(".json");
	return xasprintf("%.*s%s%s", (int)stem, path, tag, path + stem);
}

/* A linked program that crashed has not waited for its sampler, so the next run must. */
static int lease_in_turn(struct output *output)
{
	uint64_t deadline_ns = now_ns() + PREDECESSOR_PATIENCE_NS;

	for (; now_ns() < deadline_ns; usleep(2000)) {
		struct lease_view other = lease_inspect(output->path);

		if (other.state != LEASE_ENDING || other.is_awaited)
			break;
	}
	return lease_take(&output->lease, output->path);
}

static int lease_unused(struct lease *lease, const char *path)
{
	struct stat status;
	int error = lstat(path, &status) == 0 ? EBUSY : lease_take(lease, path);

	/* Another run may have written it, and let go, in between. */
	if (error || lstat(path, &status) != 0)
		return error;
	lease_release(lease);
	return EBUSY;
}

static void move_aside(struct output *output, const char *path, const char *tag)
{
	char *shown = output->is_link ? xstrdup(path) : path_with_tag(output->shown_path, tag);

	warnx("another run is using %s, so this run's profile goes to %s", output->shown_path,
	      shown);
	free(output->shown_path);
	free(output->path);
	output->has_moved = true;
	output->shown_path = shown;
	output->path = xstrdup(path);
}

int output_lease(struct output *output, pid_t program, pid_t launcher)
{
	if (output->stream)
		return 0;

	int error = lease_in_turn(output);

	for (int number = 2; error == EBUSY; number++) {
		char *tag = xasprintf("_%d", number);
		char *path = path_with_tag(output->path, tag);

		error = lease_unused(&output->lease, path);
		if (!error)
			move_aside(output, path, tag);
		free(path);
		free(tag);
	}
	output->program = program;
	output->launcher = launcher;
	/* This also proves that the disk has room. */
	return error ? error : lease_name_processes(&output->lease, program, launcher);
}

void output_follow(struct output *output, pid_t pid)
{
	if (pid != output->program && output->lease.path)
		lease_name_processes(&output->lease, pid, output->launcher);
	output->program = pid;
}

void output_close(struct output *output, bool has_failed)
{
	if (has_failed && access(output->path, F_OK) == 0)
		lease_abandon(&output->lease);
	else
		lease_release(&output->lease);
}

void output_cancel(struct output *output)
{
	output_close(output, output->lease.was_abandoned);
}

/* The program may have cleaned its directory, and another run have come since. */
static int renew_lease(struct output *output)
{
	if (lease_stands(&output->lease))
		return 0;
	lease_abandon(&output->lease);
	return output_lease(output, output->program, output->launcher);
}

/* A file with no name leaves nothing behind if the sampler is killed, where there are such files.
 */
static int create_beside(const char *temporary, bool *is_named)
{
	char *name = xstrdup(temporary);
	int fd = access("/proc/self/fd", X_OK) == 0
			 ? open(dirname(name), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
			 : -1;

	free(name);
	*is_named = fd < 0;
	return fd >= 0 ? fd : open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

static int put_in_place(int fd, const char *temporary, bool is_named, const char *path)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!is_named && linkat(AT_FDCWD, link, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) != 0)
		return errno;
	return rename(temporary, path) == 0 ? 0 : errno;
}

static int write_file(int fd, const struct facts *facts, const struct launch *launch)
{
	if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
		return errno;

	FILE *stream = fdopen(dup(fd), "w");

	if (!stream)
		return errno;
	errno = 0;
	profile_write(stream, facts, launch);

	int error = fflush(stream) == 0 && !ferror(stream) ? 0 : errno ? errno : EIO;

	return fclose(stream) == 0 || error ? error : errno;
}

/* Each step halves the room for snapshots, and so for their stacks, and for each name. */
static void reduce(struct facts *facts, unsigned steps)
{
	size_t snapshots = facts->series.snapshots.count;

	series_thin(&facts->series, 0.5 / (1U << steps), facts->triggers.items,
		    facts->triggers.count, facts->start_ns);
	facts->longest_name = FIRST_LONGEST_NAME >> steps;
	facts->losses[LOST_DETAIL] += snapshots - facts->series.snapshots.count;
	facts->losses[LOST_DETAIL] += !facts->losses[LOST_DETAIL];
}

/* The tables' limits bound the profile only loosely: how large it is shows once it is written. */
static int write_to_fit(struct output *output, int fd, struct facts *facts,
			const struct launch *launch)
{
	for (;; output->reductions++) {
		if (output->reductions)
			reduce(facts, output->reductions);

		int error = write_file(fd, facts, launch);

		if (error || lseek(fd, 0, SEEK_END) < output->max_bytes ||
		    output->reductions == MAX_REDUCTIONS)
			return error;
	}
}

static int copy_to_stream(int fd, FILE *stream)
{
	char block[BUFSIZ];
	ssize_t bytes;

	for (off_t at = 0; (bytes = pread(fd, block, sizeof(block), at)) > 0; at += bytes) {
		if (fwrite(block, bytes, 1, stream) != 1)
			return errno;
	}
	return bytes == 0 && fflush(stream) == 0 ? 0 : errno;
}

static int write_stream(struct output *output, struct facts *facts, const struct launch *launch)
{
	int fd = memfd_create("profile", MFD_CLOEXEC);

	if (fd < 0)
		return errno;

	int error = write_to_fit(output, fd, facts, launch);

	if (!error)
		error = copy_to_stream(fd, output->stream);
	close(fd);
	return error;
}

int output_replace(struct output *output, struct facts *facts, const struct launch *launch)
{
	if (output->stream)
		return launch->end == END_RUNNING ? 0 : write_stream(output, facts, launch);

	int error = renew_lease(output);

	if (error)
		return error;

	char *temporary = xasprintf("%s.%d.tmp", output->path, getpid());
	bool is_named;
	int fd = create_beside(temporary, &is_named);

	error = fd < 0 ? errno : write_to_fit(output, fd, facts, launch);

	if (!error && launch->end == END_RUNNING)
		flock(fd, LOCK_EX | LOCK_NB);
	if (!error)
		error = put_in_place(fd, temporary, is_named, output->path);
	if (error && fd >= 0)
		unlink(temporary);
	free(temporary);
	close(error ? fd : output->locked_fd);
	if (!error)
		output->locked_fd = fd;
	return error;
}
