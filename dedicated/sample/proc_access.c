#include "dedicated/sample/proc_access.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* For connections and the output. */
#define SPARE_DESCRIPTORS 112

static pthread_once_t surveyed = PTHREAD_ONCE_INIT;
static bool shows_own_pids;
static long descriptors_left;

static void survey(void)
{
	char self[24] = "";
	struct rlimit files = {0};

	shows_own_pids = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
			 strtol(self, NULL, 10) == getpid();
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
