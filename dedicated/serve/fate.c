#include "dedicated/serve/fate.h"

#include "dedicated/sample/proc_access.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Fields of a stat file, numbered as in proc(5). */
#define STAT_STATE 3
#define STAT_WCHAN 35
#define STAT_EXIT_CODE 52

/* The first version of the kernel's struct pidfd_info. */
struct process_info {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)
#define INFO_HAS_EXIT 8
#define REAPING_POLLS 3

static const char *stat_field(const char *line, int number)
{
	const char *at = strrchr(line, ')');

	for (int field = STAT_STATE; at && field <= number; field++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

static int fate_of_zombie(pid_t pid)
{
	char line[2048];

	snprintf(line, sizeof(line), "/proc/%d/stat", pid);

	FILE *file = proc_shows_own_pids() ? fopen(line, "re") : NULL;

	if (!file)
		return -1;
	if (!fgets(line, sizeof(line), file))
		line[0] = '\0';
	fclose(file);

	int status = (int)strtol(stat_field(line, STAT_EXIT_CODE), NULL, 10);
	/* A reader without permission is shown zeros in both. */
	bool is_shown = status || *stat_field(line, STAT_WCHAN) == '1';

	return *stat_field(line, STAT_STATE) == 'Z' && is_shown ? status : -1;
}

int fate_of(pid_t pid, int pidfd)
{
	/* Neither way answers while the process is turning into a zombie, or being reaped. */
	for (int poll = 0; poll < REAPING_POLLS; poll++) {
		struct process_info info = {.mask = INFO_HAS_EXIT};
		int status = fate_of_zombie(pid);

		if (status >= 0)
			return status;
		if (ioctl(pidfd, GET_PROCESS_INFO, &info) == 0 && (info.mask & INFO_HAS_EXIT))
			return info.wait_status;
		usleep(1000);
	}
	return -1;
}
