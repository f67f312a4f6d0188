/* Hangs in the way that its argument names, and prints "hung" once it has for a while. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t audit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t routes_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t first_locks_taken;
static pthread_t threads[2];

/* Main is the third. */
static void meet(void)
{
	pthread_barrier_wait(&first_locks_taken);
}

NOT_INLINED static void *transfer(void *unused)
{
	pthread_mutex_lock(&accounts_lock); /* transfer takes */
	meet();
	pthread_mutex_lock(&audit_lock); /* transfer sticks */
	return unused;
}

NOT_INLINED static void *audit(void *unused)
{
	pthread_mutex_lock(&audit_lock); /* audit takes */
	meet();
	pthread_mutex_lock(&accounts_lock); /* audit sticks */
	return unused;
}

NOT_INLINED static void *read_routes(void *unused)
{
	pthread_rwlock_rdlock(&routes_lock); /* read_routes takes */
	meet();
	pthread_mutex_lock(&audit_lock); /* read_routes sticks */
	return unused;
}

NOT_INLINED static void *write_routes(void *unused)
{
	pthread_mutex_lock(&audit_lock); /* write_routes takes */
	meet();
	pthread_rwlock_wrlock(&routes_lock); /* write_routes sticks */
	return unused;
}

NOT_INLINED static void *shut_down(void *unused)
{
	pthread_mutex_lock(&audit_lock); /* shut_down takes */
	meet();
	pthread_join(threads[0], NULL); /* shut_down sticks */
	return unused;
}

NOT_INLINED static void *forget(void *unused)
{
	pthread_mutex_lock(&audit_lock); /* forget takes */
	meet();
	return unused;
}

NOT_INLINED static void *dawdle(void *unused)
{
	pthread_mutex_lock(&audit_lock);
	meet();
	pause();
	return unused;
}

NOT_INLINED static void *relock(void *unused)
{
	pthread_mutex_lock(&audit_lock); /* relock takes */
	meet();
	pthread_mutex_lock(&audit_lock); /* relock sticks */
	return unused;
}

static const struct {
	const char *name;
	void *(*starts[2])(void *);
} hangs[] = {
	{"mutexes", {transfer, audit}},  {"rwlock", {read_routes, write_routes}},
	{"join", {transfer, shut_down}}, {"exited", {transfer, forget}},
	{"slow", {transfer, dawdle}},    {"relock", {transfer, relock}},
};

int main(int argc, char **argv)
{
	pthread_barrier_init(&first_locks_taken, NULL, 3);
	for (size_t i = 0; argc == 2 && i < sizeof(hangs) / sizeof(hangs[0]); i++) {
		if (strcmp(argv[1], hangs[i].name) != 0)
			continue;
		pthread_create(&threads[0], NULL, hangs[i].starts[0], NULL);
		pthread_create(&threads[1], NULL, hangs[i].starts[1], NULL);
		meet();
		usleep(150000);
		puts("hung");
		fflush(stdout);
		pause();
	}
	return 1;
}
