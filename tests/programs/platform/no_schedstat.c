/* Preloaded, it shows a kernel built without CONFIG_SCHED_INFO. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open_unless_schedstat(const char *path, int flags, mode_t mode) __asm__("open");

int open_unless_schedstat(const char *path, int flags, mode_t mode)
{
	if (!strstr(path, "/schedstat"))
		return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
	errno = ENOENT;
	return -1;
}
