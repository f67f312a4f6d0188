#include "dedicated/sample/proc_access.h"

#include "dedicated/sample/procfs.h"
#include "lib/contract/session.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For connections and the output. */
#define SPARE_DESCRIPTORS 112

static pthread_once_t surveyed = PTHREAD_ONCE_INIT;
static bool shows_own_pids;
static bool has_schedstat;
static bool shows_cpus;
static long descriptors_left;

static int open_own(const char *file)
{
	return procfs_open_task(getpid(), (pid_t)syscall(SYS_gettid), file);
}

static bool shows_own_schedstat(void)
{
	struct task_schedstat schedstat;
	int fd = open_own("schedstat");
	bool is_read = procfs_read_schedstat(fd, &schedstat);

	close(fd);
	return is_read;
}

/* gVisor shows every thread on CPU 0. So this one goes to its last CPU, and looks. */
static bool shows_own_cpu(void)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
	cpu_set_t only[MAX_CPUS / CPU_SETSIZE] = {0};
	struct task_stat stat;
	int last = MAX_CPUS - 1;

	if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
		return false;
	while (last > 0 && !CPU_ISSET_S(last, sizeof(allowed), allowed))
		last--;
	CPU_SET_S(last, sizeof(only), only);

	int fd = open_own("stat");
	bool is_shown = sched_setaffinity(0, sizeof(only), only) == 0 &&
			procfs_read_stat(fd, &stat) && stat.cpu == last;

	sched_setaffinity(0, sizeof(allowed), allowed);
	close(fd);
	return is_shown;
}

static void survey(void)
{
	char self[24] = "";
	struct rlimit files = {0};

	shows_own_pids = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
			 strtol(self, NULL, 10) == getpid();
	has_schedstat = shows_own_pids && shows_own_schedstat();
	shows_cpus = has_schedstat || (shows_own_pids && shows_own_cpu());
	getrlimit(RLIMIT_NOFILE, &files);

	/* The program's ELF files keep up to an eighth. */
	long limit = (long)(files.rlim_cur - files.rlim_cur / 8);

	descriptors_left = limit >= 2L * SPARE_DESCRIPTORS ? limit - SPARE_DESCRIPTORS : limit / 2;
}

bool proc_shows_own_pids(void)
{
	pthread_once(&surveyed, survey);
	return shows_own_pids;
}

bool proc_has_schedstat(void)
{
	pthread_once(&surveyed, survey);
	return has_schedstat;
}

bool proc_shows_cpus(void)
{
	pthread_once(&surveyed, survey);
	return shows_cpus;
}

/* Relaxed, here and below: it is only a count. */
bool descriptors_book(unsigned count)
{
	pthread_once(&surveyed, survey);
	if (__atomic_sub_fetch(&descriptors_left, count, __ATOMIC_RELAXED) >= 0)
		return true;
	descriptors_return(count);
	return false;
}

void descriptors_return(unsigned count)
{
	__atomic_fetch_add(&descriptors_left, count, __ATOMIC_RELAXED);
}
