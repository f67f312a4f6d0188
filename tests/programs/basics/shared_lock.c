/* Forked workers take turns at a mutex in shared memory. */
#include "basics.h"

#include <sys/mman.h>
#include <sys/wait.h>

REAL_CALL void update_ledger(void)
{
	WORK(5);
}

int main(void)
{
	pthread_mutex_t *lock = mmap(NULL, sizeof(*lock), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	CHECK(lock != MAP_FAILED);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(lock, &attributes);
	for (int worker = 0; worker < 3; worker++) {
		if (fork() != 0)
			continue;
		for (int turn = 0; turn < 15; turn++) {
			pthread_mutex_lock(lock);
			update_ledger();
			pthread_mutex_unlock(lock);
		}
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}
