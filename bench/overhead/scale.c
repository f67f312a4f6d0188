/* scale CASE COUNT: has very many of one thing. Prints what the profile's totals should be. */
#include "bench/support.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define WANDERERS 64
#define WANDERING_DEPTH 12

/* From the copies of scale_functions.c, if any are linked. */
extern void (*const first_function[])(void) __asm__("__start_functions") __attribute__((weak));
extern void (*const end_of_functions[])(void) __asm__("__stop_functions") __attribute__((weak));

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_started;
static long tallied;

static NOT_INLINED void *tally(void *unused)
{
	pthread_mutex_lock(&tally_lock);
	tallied++;
	pthread_mutex_unlock(&tally_lock);
	return unused;
}

static pthread_t start_small_thread(void *(*run)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	errno = pthread_create(&thread, &attributes, run, NULL);
	if (errno)
		err(EXIT_FAILURE, "cannot start a thread");
	return thread;
}

static void *live_on(void *unused)
{
	pthread_barrier_wait(&all_started);
	for (int round = 0; round < 5; round++) {
		tally(NULL);
		usleep(100000);
	}
	return unused;
}

static void live_threads(long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	pthread_barrier_init(&all_started, NULL, count);
	for (long i = 0; i < count; i++)
		threads[i] = start_small_thread(live_on);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void brief_threads(long count)
{
	pthread_t threads[10];

	for (long started = 0; started < count; started += 10) {
		for (int i = 0; i < 10; i++)
			threads[i] = start_small_thread(tally);
		for (int i = 0; i < 10; i++)
			pthread_join(threads[i], NULL);
	}
}

static void mutexes(long count)
{
	pthread_mutex_t *locks = calloc(count, sizeof(pthread_mutex_t));

	for (long i = 0; i < count; i++)
		pthread_mutex_init(&locks[i], NULL);
	for (; tallied < count; tallied++) {
		pthread_mutex_lock(&locks[tallied]);
		pthread_mutex_unlock(&locks[tallied]);
	}
	free(locks);
}

/* These have no room for their class, so they go through the address cache. */
static void spinlocks(long count)
{
	struct padded {
		_Alignas(32) pthread_spinlock_t lock;
	} *locks = aligned_alloc(_Alignof(struct padded), count * sizeof(*locks));

	for (long i = 0; i < count; i++)
		pthread_spin_init(&locks[i].lock, 0);
	for (; tallied < count; tallied++) {
		pthread_spin_lock(&locks[tallied].lock);
		pthread_spin_unlock(&locks[tallied].lock);
	}
	free(locks);
}

static void helpers(char *program, long count)
{
	char *command[] = {program, "helper", "1", NULL};

	for (; tallied < count; tallied++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			execv(program, command);
			_exit(EXIT_FAILURE);
		}
		if (waitpid(child, &status, 0) != child || status)
			errx(EXIT_FAILURE, "a helper failed");
	}
}

static __thread uint64_t wandering_seed;
static __thread int depth_left;

/* What each of the functions calls. */
__attribute__((no_instrument_function)) void visit(void)
{
	if (depth_left-- > 0) {
		first_function[next_random(&wandering_seed) %
			       (end_of_functions - first_function)]();
		KEEP();
	} else if (wandering_seed) {
		COMPUTE(5);
		tally(NULL);
		usleep(200);
	}
}

static void functions(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		for (long i = 0; i < end_of_functions - first_function; i++)
			first_function[i]();
	}
	tally(NULL);
}

static double wandering_end_s;

static void *wander(void *index)
{
	wandering_seed = index_of(index) + 1;
	while (now_s() < wandering_end_s) {
		depth_left = WANDERING_DEPTH;
		visit();
	}
	return NULL;
}

/* No stack is ever seen twice, which fills every table of the profile. */
static void everything(long seconds)
{
	brief_threads(20000);
	wandering_end_s = now_s() + (double)seconds;
	team_run(WANDERERS, wander);
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 2);
	const char *name = argv[1];
	double start_s = now_s();

	if (strcmp(name, "helper") == 0)
		return tally(NULL) != NULL;
	if (strcmp(name, "live_threads") == 0)
		live_threads(count);
	else if (strcmp(name, "brief_threads") == 0)
		brief_threads(count);
	else if (strcmp(name, "mutexes") == 0)
		mutexes(count);
	else if (strcmp(name, "spinlocks") == 0)
		spinlocks(count);
	else if (strcmp(name, "helpers") == 0)
		helpers(argv[0], count);
	else if (strcmp(name, "functions") == 0)
		functions(count);
	else if (strcmp(name, "everything") == 0 && first_function)
		everything(count);
	else
		errx(EXIT_FAILURE, "usage: scale CASE COUNT");
	report("acquisitions", (double)tallied);
	return report_elapsed(start_s);
}
