#include "dedicated/serve/fate.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/procfs.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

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

int fate_of(pid_t pid, int pidfd)
{
	/* Neither way answers while the process is turning into a zombie, or being reaped. */
	for (int poll = 0; poll < REAPING_POLLS; poll++) {
		struct process_info info = {.mask = INFO_HAS_EXIT};
		struct task_stat stat;

		if (proc_shows_own_pids() && procfs_read_process(pid, &stat) &&
		    stat.wait_status >= 0)
			return stat.wait_status;
		if (ioctl(pidfd, GET_PROCESS_INFO, &info) == 0 && (info.mask & INFO_HAS_EXIT))
			return info.wait_status;
		usleep(1000);
	}
	return -1;
}
