#include "dedicated/sources/outside/access.h"

#include "dedicated/sample/procfs.h"
#include "dedicated/sources/outside/probes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long kernel_setting(const char *path)
{
	FILE *file = fopen(path, "re");
	char text[32] = "";

	if (file && !fgets(text, sizeof(text), file))
		text[0] = '\0';
	if (file)
		fclose(file);
	return strtol(text, NULL, 10);
}

/* The kernel's test of ownership, which is all that the map of memory and perf events need. */
static bool may_inspect(pid_t pid)
{
	int fd = procfs_open_task(pid, pid, "maps");

	if (fd < 0)
		return errno != EACCES && errno != EPERM;
	close(fd);
	return true;
}

enum sampler_warning access_to_memory(pid_t pid)
{
	char byte;

	/* Nothing is mapped there, which the kernel admits only to those who may look. */
	if (procfs_read_memory(pid, 0, &byte, 1) >= 0 || (errno != EPERM && errno != ENOSYS))
		return WARN_COUNT;
	if (!may_inspect(pid))
		return WARN_SHIELDED;
	return kernel_setting("/proc/sys/kernel/yama/ptrace_scope") > 0 ? WARN_PTRACE_SCOPE
									: WARN_PTRACE_FILTERED;
}

enum sampler_warning access_explain_probe(int error)
{
	if (error == ENOMEM || error == EMFILE)
		return WARN_PERF_LIMIT;
	if (error != EACCES && error != EPERM)
		return WARN_PERF_MISSING;
	return kernel_setting("/proc/sys/kernel/perf_event_paranoid") > 2 ? WARN_PERF_PARANOID
									  : WARN_PERF_FILTERED;
}

enum sampler_warning access_to_samples(pid_t pid)
{
	int error = probes_try(pid);

	if (!error || error == ESRCH)
		return WARN_COUNT;
	return may_inspect(pid) ? access_explain_probe(error) : WARN_SHIELDED;
}

bool access_is_foreign(pid_t pid, uid_t *user)
{
	struct task_status status = {.user = getuid(), .effective_user = getuid()};

	procfs_read_status(pid, pid, &status);
	*user = status.user != getuid() ? status.user : status.effective_user;
	return *user != getuid();
}
