/* Threads hold a file's lock while they compress an entry. Fixed: they compress it first. */
#include "bench/faults/fault.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

NOT_INLINED static void compress_entry(void)
{
	COMPUTE(3000);
}

static void *add_entries(void *unused)
{
	int fd = open("index.lock", O_CREAT | O_RDWR | O_CLOEXEC, 0600);

	for (int i = 0; i < 100; i++) {
		COMPUTE(1500);
		if (fixed)
			compress_entry();
		flock(fd, LOCK_EX);
		if (!fixed)
			compress_entry();
		flock(fd, LOCK_UN);
	}
	close(fd);
	return unused;
}

static void run(void)
{
	team_run(cpus, add_entries);
}
