#include "dedicated/write/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int output_open(struct output *output, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	*output = (struct output){.locked_fd = -1};
	if (exists && !S_ISREG(status.st_mode)) {
		output->path = xstrdup(path);
		output->stream = fopen(path, "we");
		return output->stream ? 0 : errno;
	}
	/* Renaming would replace a file that the user has made read-only. */
	if (exists && access(path, W_OK) != 0)
		return errno;

	/* The program may change its directory, and a symbolic link must stay one. */
	char *name = xstrdup(path);
	char *resolved = realpath(exists ? name : dirname(name), NULL);
	int error = resolved ? 0 : errno;
	const char *slash = strrchr(path, '/');

	if (resolved)
		output->path = exists ? xstrdup(resolved)
				      : xasprintf("%s/%s", resolved, slash ? slash + 1 : path);
	free(resolved);
	free(name);
	return error;
}

static int write_stream(FILE *stream, const struct facts *facts, const struct launch *launch)
{
	errno = 0;
	profile_write(stream, facts, launch);
	if (fflush(stream) == 0 && !ferror(stream))
		return 0;
	return errno ? errno : EIO;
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
	FILE *stream = fdopen(dup(fd), "w");
	int error = stream ? write_stream(stream, facts, launch) : errno;

	if (stream && fclose(stream) != 0 && !error)
		error = errno;
	return error;
}

int output_replace(struct output *output, const struct facts *facts, const struct launch *launch)
{
	if (output->stream)
		return launch->end == END_RUNNING ? 0 : write_stream(output->stream, facts, launch);

	char *temporary = xasprintf("%s.%d.tmp", output->path, getpid());
	bool is_named;
	int fd = create_beside(temporary, &is_named);
	int error = fd < 0 ? errno : write_file(fd, facts, launch);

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
