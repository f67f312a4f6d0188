/* Processes lock all of a file to update their own record. Fixed: they lock only the record. */
#include "bench/faults/fault.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

NOT_INLINED static void update_record(void)
{
	COMPUTE(1500);
}

NOT_INLINED static void commit(int fd, int record)
{
	struct flock range = {F_WRLCK, SEEK_SET, fixed ? record : 0, fixed, 0};

	fcntl(fd, F_SETLKW, &range);
	update_record();
	range.l_type = F_UNLCK;
	fcntl(fd, F_SETLK, &range);
}

static void run(void)
{
	for (int record = 0; record < cpus; record++) {
		if (fork())
			continue;
		int fd = open("records", O_CREAT | O_RDWR | O_CLOEXEC, 0600);

		for (int i = 0; i < 200; i++) {
			COMPUTE(400);
			commit(fd, record);
		}
		exit(EXIT_SUCCESS);
	}
	while (wait(NULL) > 0)
		;
}
