/* Unlocks a mutex that always seems to have a waiter, so that nearly all the time goes to waking.
 */
#include <pthread.h>
#include <time.h>

#define LOCKED_WITH_WAITERS 2

static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;

static void *hand_over(void *unused)
{
	while (clock() < CLOCKS_PER_SEC / 3) {
		for (int i = 0; i < 20000; i++) {
			pthread_mutex_lock(&busy_lock);
			busy_lock.__data.__lock = LOCKED_WITH_WAITERS;
			pthread_mutex_unlock(&busy_lock);
		}
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, hand_over, NULL) || pthread_join(thread, NULL);
}
