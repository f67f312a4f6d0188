#include "dedicated/serve/target.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/procfs.h"
#include "dedicated/sources/outside/access.h"
#include "dedicated/symbols/text.h"
#include "lib/common/lease.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The strings of a file in which each ends with a zero, and then NULL. Empty ones are left out. */
static char **read_strings(pid_t pid, const char *name)
{
	VECTOR(char *) strings = {0};
	int fd = procfs_open_task(pid, pid, name);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *text = NULL;
	size_t bytes = 0;

	while (file && getdelim(&text, &bytes, '\0', file) > 0) {
		if (*text)
			VECTOR_PUSH(&strings, xstrdup(text));
	}
	free(text);
	if (file)
		fclose(file);
	VECTOR_PUSH(&strings, NULL);
	return strings.items;
}

static void add_affinity(struct target *target, pid_t tid)
{
	cpu_set_t own[ARRAY_LENGTH(target->cpus)];

	if (sched_getaffinity(tid, sizeof(own), own) == 0)
		CPU_OR_S(sizeof(own), target->cpus, target->cpus, own);
}

static bool has_openmp_binding(const struct target *target)
{
	static const char *const settings[] = {
		"OMP_PROC_BIND=", "OMP_PLACES=", "GOMP_CPU_AFFINITY=", "KMP_AFFINITY=", NULL};

	for (char **variable = target->environment; *variable; variable++) {
		if (starts_with_any(*variable, settings))
			return true;
	}
	return false;
}

/* Where threads are bound from within, what the process started with is known only of its parent.
 */
static void find_cpus(struct target *target, const struct task_stat *stat)
{
	char *path = xasprintf("/proc/%d/task", target->pid);
	DIR *threads = opendir(path);

	for (struct dirent *entry; threads && (entry = readdir(threads));) {
		if (entry->d_name[0] != '.')
			add_affinity(target, (pid_t)strtol(entry->d_name, NULL, 10));
	}
	if (threads)
		closedir(threads);
	free(path);
	if (has_openmp_binding(target) &&
	    stat->threads > CPU_COUNT_S(sizeof(target->cpus), target->cpus))
		add_affinity(target, stat->parent_pid);
	if (!CPU_COUNT_S(sizeof(target->cpus), target->cpus))
		add_affinity(target, 0);
}

static bool is_permitted(pid_t pid)
{
	uid_t user;

	if (access_to_memory(pid) != WARN_SHIELDED || !access_is_foreign(pid, &user))
		return true;

	const struct passwd *account = getpwuid(user);
	char *name = account ? xstrdup(account->pw_name) : xasprintf("%u", user);

	if (geteuid() == 0)
		warnx("process %d belongs to user %s, and root lacks CAP_SYS_PTRACE here; start "
		      "the "
		      "container with --cap-add SYS_PTRACE, or run qprof as that user",
		      pid, name);
	else
		warnx("process %d belongs to user %s; run qprof as that user, or with sudo", pid,
		      name);
	free(name);
	return false;
}

bool target_open(struct target *target, pid_t pid)
{
	struct task_status status;
	struct task_stat stat;

	if (!proc_shows_own_pids()) {
		warnx("cannot attach: /proc is not mounted, or is that of another pid namespace");
		return false;
	}
	if (!procfs_read_status(pid, pid, &status) || !procfs_read_process(status.pid, &stat)) {
		if (kill(pid, 0) != 0 && errno == EPERM)
			warnx("process %d belongs to another user; run qprof with sudo", pid);
		else
			warnx("there is no process %d", pid);
		return false;
	}
	if (!process_is_alive(status.pid) || status.pid == getpid()) {
		warnx("process %d has ended", pid);
		return false;
	}
	if (!is_permitted(status.pid))
		return false;
	*target = (struct target){status.pid, read_strings(status.pid, "cmdline"),
				  .environment = read_strings(status.pid, "environ")};
	if (!*target->command) {
		target->command = xreallocarray(target->command, 2, sizeof(char *));
		target->command[0] = xstrdup(stat.comm);
		target->command[1] = NULL;
	}
	find_cpus(target, &stat);
	return true;
}

void target_warn(const struct target *target, bool wants_stacks)
{
	enum sampler_warning memory = access_to_memory(target->pid);
	enum sampler_warning samples = wants_stacks ? access_to_samples(target->pid) : WARN_COUNT;

	if (memory != WARN_COUNT)
		warnx("%s", warning_message(memory));
	if (samples != WARN_COUNT && samples != memory)
		warnx("%s", warning_message(samples));
}
