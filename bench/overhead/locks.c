/* Usage: locks PAIRS MUTEXES [alone]. Uncontended lock and unlock, in random order. */
#include "bench/support.h"

static void *do_nothing(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	long pairs = number_argument(argc, argv, 1);
	long count = number_argument(argc, argv, 2);
	pthread_mutex_t *mutexes = malloc(count * sizeof(*mutexes));
	uint64_t random = 1;

	if (!mutexes)
		err(EXIT_FAILURE, "%ld mutexes", count);
	for (long i = 0; i < count; i++)
		pthread_mutex_init(&mutexes[i], NULL);
	/* Until a process has had a second thread, glibc locks without atomic instructions. */
	if (!has_argument(argc, argv, "alone"))
		team_run(1, do_nothing);

	double start_s = now_s();

	for (long i = 0; i < pairs; i++) {
		pthread_mutex_t *mutex = &mutexes[(next_random(&random) * count) >> 31];

		pthread_mutex_lock(mutex);
		pthread_mutex_unlock(mutex);
	}
	return report_elapsed(start_s);
}
