#include "dedicated/serve/inherited.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/procfs.h"
#include "dedicated/serve/events.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Many programs close their streams just before they exit, so it takes two looks to let go. */
#define SHORTEST_PAUSE_NS (50 * NS_PER_MS)
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)

void inherited_fill_streams(void)
{
	int null;

	do
		null = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (null >= 0 && null <= STDERR_FILENO);
	if (null >= 0)
		close(null);
}

void inherited_drop(int stream)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0) {
		close(stream);
	} else if (null != stream) {
		dup2(null, stream);
		close(null);
	}
}

/* closefrom() came with glibc 2.34. */
static void close_from(int first)
{
#if __GLIBC_PREREQ(2, 34)
	closefrom(first);
#else
	DIR *listing = opendir("/proc/self/fd");

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd >= first && fd != dirfd(listing))
			close(fd);
	}
	closedir(listing);
#endif
}

void inherited_drop_all(int kept, int also_kept)
{
	int last_kept = MAX(STDERR_FILENO, MAX(kept, also_kept));

	for (int fd = STDERR_FILENO + 1; fd < last_kept; fd++) {
		if (fd != kept && fd != also_kept)
			close(fd);
	}
	close_from(last_kept + 1);
	inherited_drop(STDIN_FILENO);
	inherited_drop(STDOUT_FILENO);
	if (chdir("/") != 0)
		warn("cannot leave the working directory");
}

void stderr_loan_begin(struct stderr_loan *loan, pid_t program)
{
	*loan = (struct stderr_loan){.program = program, .begin_ns = now_ns()};
	if (fstat(STDERR_FILENO, &loan->file) == 0 &&
	    (S_ISFIFO(loan->file.st_mode) || S_ISSOCK(loan->file.st_mode)) && proc_shows_own_pids())
		loan->look_ns = loan->begin_ns + SHORTEST_PAUSE_NS;
}

/* A process that is exiting, or that is hidden from this one, shows no stack. */
static bool can_be_inspected(pid_t pid)
{
	struct task_stat stat;

	return procfs_read_process(pid, &stat) && stat.start_stack;
}

static bool program_has_closed_it(const struct stderr_loan *loan)
{
	char path[32];
	bool is_open = false;
	struct stat file;

	snprintf(path, sizeof(path), "/proc/%d/fd", loan->program);

	DIR *descriptors = opendir(path);

	if (!descriptors)
		return false;
	for (struct dirent *entry; !is_open && (entry = readdir(descriptors));)
		is_open = fstatat(dirfd(descriptors), entry->d_name, &file, 0) == 0 &&
			  file.st_dev == loan->file.st_dev && file.st_ino == loan->file.st_ino;
	closedir(descriptors);
	return !is_open && can_be_inspected(loan->program);
}

void stderr_loan_review(struct stderr_loan *loan, uint64_t time_ns)
{
	if (!is_due(&loan->look_ns, time_ns))
		return;

	bool is_closed = program_has_closed_it(loan);
	uint64_t pause_ns = is_closed ? 0 : MIN((time_ns - loan->begin_ns) / 4, LONGEST_PAUSE_NS);

	if (is_closed && loan->seemed_closed)
		inherited_drop(STDERR_FILENO);
	else
		loan->look_ns = time_ns + MAX(pause_ns, SHORTEST_PAUSE_NS);
	loan->seemed_closed = is_closed;
}
