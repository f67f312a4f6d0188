#include "dedicated/placement/quota.h"

#include "lib/common/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NS_PER_US 1000

static bool read_text(const char *directory, const char *name, char *text, size_t capacity)
{
	char *path = xasprintf("%s/%s", directory, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t bytes = fd < 0 ? -1 : read(fd, text, capacity - 1);

	free(path);
	if (fd >= 0)
		close(fd);
	text[bytes > 0 ? bytes : 0] = '\0';
	return bytes > 0;
}

static void for_each_line(const char *root, const char *name, struct cgroup *cgroup,
			  void (*visit)(struct cgroup *, const char *root, char *line))
{
	char *path = xasprintf("%s%s", root, name);
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t capacity = 0;

	free(path);
	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		visit(cgroup, root, line);
	}
	free(line);
	fclose(file);
}

static bool lists_cpu(char *controllers)
{
	while (controllers) {
		if (strcmp(strsep(&controllers, ","), "cpu") == 0)
			return true;
	}
	return false;
}

/* A line is id:controllers:path. On a hybrid system, version 1 has the controller if it says so. */
static void read_membership(struct cgroup *cgroup, const char *root, char *line)
{
	(void)root;
	strsep(&line, ":");
	char *controllers = strsep(&line, ":");

	if (!line || cgroup->version == 1)
		return;
	int version = *controllers ? 1 : 2;

	if (version == 1 && !lists_cpu(controllers))
		return;
	free(cgroup->path);
	cgroup->path = xstrdup(line);
	cgroup->version = version;
}

/* mountinfo writes a space as \040. */
static char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

/* `filesystem` is the end of a mountinfo line: type, source and options. */
static bool mounts_hierarchy(const struct cgroup *cgroup, char *filesystem)
{
	const char *type = strsep(&filesystem, " ");

	if (cgroup->version == 2)
		return strcmp(type, "cgroup2") == 0;
	strsep(&filesystem, " ");
	return strcmp(type, "cgroup") == 0 && lists_cpu(filesystem);
}

/* A container mounts only its own part of the hierarchy. Later mounts hide earlier ones. */
static void read_mount(struct cgroup *cgroup, const char *root, char *line)
{
	char *separator = strstr(line, " - ");

	if (!separator || !mounts_hierarchy(cgroup, separator + strlen(" - ")))
		return;
	for (int skipped = 0; skipped < 3; skipped++)
		strsep(&line, " ");
	char *subtree = strsep(&line, " ");
	char *mount_point = strsep(&line, " ");

	if (!mount_point)
		return;
	size_t length = strcmp(unescape(subtree), "/") == 0 ? 0 : strlen(subtree);

	if (strncmp(cgroup->path, subtree, length) != 0)
		return;
	const char *below = cgroup->path + length;

	/* A path that starts with .. lies outside this cgroup namespace. */
	if ((*below && *below != '/') || strncmp(below, "/..", strlen("/..")) == 0)
		return;
	free(cgroup->directory);
	cgroup->directory = xasprintf("%s%s%s", root, unescape(mount_point), below);
	cgroup->mount_bytes = strlen(cgroup->directory) - strlen(below);
}

/* The first or second number in a file; 0 for "max", -1 and anything else that is no limit. */
static uint64_t read_limit_ns(const char *directory, const char *name, bool second)
{
	char text[64];

	read_text(directory, name, text, sizeof(text));

	long long microseconds = strtoll(text + (second ? strcspn(text, " ") : 0), NULL, 10);

	if (microseconds <= 0 || microseconds > INT64_MAX / NS_PER_US)
		return 0;
	return microseconds * NS_PER_US;
}

static void keep_tighter(struct quota *quota, const char *directory, int version)
{
	bool unified = version == 2;
	uint64_t quota_ns =
		read_limit_ns(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", false);

	if (!quota_ns)
		return;
	uint64_t period_ns =
		read_limit_ns(directory, unified ? "cpu.max" : "cpu.cfs_period_us", unified);

	if (!period_ns)
		return;
	if (quota->quota_ns && (double)quota_ns / (double)period_ns >=
				       (double)quota->quota_ns / (double)quota->period_ns)
		return;
	*quota = (struct quota){quota_ns, period_ns, strlen(directory)};
}

bool cgroup_of_process(struct cgroup *cgroup, const char *root, pid_t pid)
{
	char name[32] = "/proc/self/cgroup";

	*cgroup = (struct cgroup){0};
	if (pid)
		snprintf(name, sizeof(name), "/proc/%d/cgroup", pid);
	for_each_line(root, name, cgroup, read_membership);
	return cgroup->path;
}

/* The path is relative to the reader's namespace, so it is the reader's mounts that fit it. */
void cgroup_locate(struct cgroup *cgroup, const char *root)
{
	for_each_line(root, "/proc/self/mountinfo", cgroup, read_mount);
}

void cgroup_free(struct cgroup *cgroup)
{
	free(cgroup->path);
	free(cgroup->directory);
}

struct quota quota_of_cgroup(const struct cgroup *cgroup)
{
	struct quota quota = {0};
	char *directory = cgroup->directory ? xstrdup(cgroup->directory) : NULL;

	while (directory) {
		keep_tighter(&quota, directory, cgroup->version);
		char *slash = strrchr(directory + cgroup->mount_bytes, '/');

		if (!slash)
			break;
		*slash = '\0';
	}
	free(directory);
	return quota;
}

bool quota_read_throttling(const char *directory, struct throttling *throttling)
{
	char text[1024];

	*throttling = (struct throttling){0};
	if (!read_text(directory, "cpu.stat", text, sizeof(text)))
		return false;
	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		const char *key = strsep(&line, " ");
		uint64_t value = line ? strtoull(line, NULL, 10) : 0;

		if (strcmp(key, "nr_periods") == 0)
			throttling->periods = value;
		else if (strcmp(key, "nr_throttled") == 0)
			throttling->throttled_periods = value;
		else if (strcmp(key, "throttled_time") == 0)
			throttling->throttled_ns = value;
		else if (strcmp(key, "throttled_usec") == 0)
			throttling->throttled_ns = value * NS_PER_US;
	}
	return true;
}
