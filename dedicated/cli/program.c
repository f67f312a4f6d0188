#include "dedicated/cli/program.h"

#include "dedicated/serve/settings.h"
#include "lib/common/memory.h"

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libqprof.so.0"
#define ALLOCATION_LIBRARY "libqprof-alloc.so"

/* Returns 0 or an errno value. */
static int executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || access(path, X_OK) != 0)
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

char *program_find(const char *name)
{
	const char *directories = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";

	if (strchr(name, '/')) {
		errno = executable(name);
		if (errno)
			err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE, "cannot run %s",
			    name);
		return xstrdup(name);
	}
	for (const char *at = directories;; at++) {
		int length = (int)strcspn(at, ":");
		char *path = xasprintf("%.*s%s/%s", length, at, length ? "" : ".", name);

		if (executable(path) == 0)
			return path;
		free(path);
		at += length;
		if (!*at)
			break;
	}
	if (executable(name) == 0)
		errx(EXIT_NOT_FOUND, "%s: command not found; did you mean ./%s?", name, name);
	errx(EXIT_NOT_FOUND, "%s: command not found", name);
}

char *installed_path(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		self = realpath((const char *)getauxval(AT_EXECFN), NULL);
	if (!self)
		err(EXIT_QPROF_FAILED, "cannot find where qprof is installed");

	char *path = xasprintf("%s/%s", dirname(dirname(self)), name);

	free(self);
	return path;
}

void program_check(const char *path)
{
	char *folder = installed_path("lib");
	char *library = xasprintf("%s/" LIBRARY, folder);
	struct stat status;

	if (access(library, R_OK) != 0)
		err(EXIT_QPROF_FAILED, "cannot use %s", library);
	free(library);
	free(folder);
	if (stat(path, &status) == 0 &&
	    (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	     ((status.st_mode & S_ISGID) && status.st_gid != getgid())))
		warnx("%s is set-user-ID or set-group-ID, so qprof cannot look inside it; the "
		      "profile "
		      "will have only its threads' states. Profile a plain copy instead.",
		      path);
}

static void prepend(const char *name, const char *value)
{
	const char *old = getenv(name);
	char *joined = old && *old ? xasprintf("%s:%s", value, old) : xstrdup(value);

	setenv(name, joined, 1);
	free(joined);
}

static void preload(const char *folder, const char *library)
{
	char *path = xasprintf("%s/%s", folder, library);

	/* LD_PRELOAD splits at spaces and has no quoting; the search path does not split there. */
	if (strchr(folder, ' '))
		prepend("LD_LIBRARY_PATH", folder);
	prepend("LD_PRELOAD", strchr(folder, ' ') ? library : path);
	free(path);
}

void program_preload(void)
{
	char *folder = installed_path("lib");
	struct settings settings;

	preload(folder, LIBRARY);
	if (settings_read(&settings) && settings.events)
		preload(folder, ALLOCATION_LIBRARY);
	/* AddressSanitizer otherwise refuses to start behind a preloaded library. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	free(folder);
}
