/* A waiter is signalled at once, but the signaller then keeps the mutex. */
#include "basics.h"

#include <semaphore.h>

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t state_changed = PTHREAD_COND_INITIALIZER;
static sem_t is_waiting;
static int state;

static void *await_change(void *unused)
{
	pthread_mutex_lock(&state_lock);
	sem_post(&is_waiting);
	while (!state)
		pthread_cond_wait(&state_changed, &state_lock);
	pthread_mutex_unlock(&state_lock);
	return unused;
}

REAL_CALL void prepare_change(void)
{
	WORK(100);
}

REAL_CALL void linger(void)
{
	WORK(200);
}

int main(void)
{
	sem_init(&is_waiting, 0, 0);

	pthread_t waiter = start(await_change);

	sem_wait(&is_waiting);
	prepare_change();
	pthread_mutex_lock(&state_lock);
	state = 1;
	pthread_cond_signal(&state_changed);

	double signalled_s = seconds_on(CLOCK_MONOTONIC);

	linger();
	printf("%f\n", seconds_on(CLOCK_MONOTONIC) - signalled_s);
	pthread_mutex_unlock(&state_lock);
	pthread_join(waiter, NULL);
	return 0;
}
