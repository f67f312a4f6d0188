/*
 * Programs to be watched from outside. Each prints "ready" once it is in its stride, and goes on
 * for as many seconds as its second argument says, or until it is killed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define KEEP() __asm__ volatile("" ::: "memory")
#define COMPUTE(microseconds)                                                                      \
	do {                                                                                       \
		uint64_t hash = __LINE__;                                                          \
		for (long rounds = 600L * (microseconds); rounds > 0; rounds--)                    \
			hash = (hash ^ (hash >> 29)) * 0x9e3779b97f4a7c15;                         \
		__asm__ volatile("" : : "r"(hash) : "memory");                                     \
	} while (0)

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t audit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t step_barrier;
static pthread_spinlock_t queue_lock;
static sem_t items;
static char **arguments;

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument) != 0)
		abort();
	return thread;
}

FUNCTION void run_pair(void *(*first)(void *), void *(*second)(void *), void *argument)
{
	pthread_t thread = start(first, argument);

	start(second, argument);
	say_ready();
	pthread_join(thread, NULL);
	KEEP();
}

FUNCTION void update_ledger(void)
{
	COMPUTE(2000);
}

/* The pause hands the lock over, even where the threads share a CPU. */
FUNCTION void *post_entries(void *lock)
{
	for (;;) {
		pthread_mutex_lock(lock);
		update_ledger();
		pthread_mutex_unlock(lock);
		usleep(100);
	}
	return NULL;
}

FUNCTION void *await_jobs(void *unused)
{
	pthread_mutex_lock(&pool_lock);
	for (;;)
		pthread_cond_wait(&has_jobs, &pool_lock);
	return unused;
}

static void convoy(void)
{
	for (int i = 0; i < 3; i++)
		start(await_jobs, NULL);
	start(post_entries, &ledger_lock);
	run_pair(post_entries, post_entries, &ledger_lock);
}

static void heap_lock(void)
{
	run_pair(post_entries, post_entries, calloc(1, sizeof(pthread_mutex_t)));
}

static void idle_pool(void)
{
	for (int i = 0; i < 3; i++)
		start(await_jobs, NULL);
	say_ready();
	for (;;)
		update_ledger();
}

FUNCTION void *transfer(void *unused)
{
	pthread_mutex_lock(&ledger_lock);
	pthread_barrier_wait(&step_barrier);
	pthread_mutex_lock(&audit_lock);
	return unused;
}

FUNCTION void *audit(void *unused)
{
	pthread_mutex_lock(&audit_lock);
	pthread_barrier_wait(&step_barrier);
	pthread_mutex_lock(&ledger_lock);
	return unused;
}

static void deadlock(void)
{
	run_pair(transfer, audit, NULL);
}

FUNCTION void *take_steps(void *unused)
{
	static int arrivals;
	int is_slow = __atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED);

	for (;;) {
		if (is_slow)
			update_ledger();
		pthread_barrier_wait(&step_barrier);
	}
	return unused;
}

static void barrier(void)
{
	run_pair(take_steps, take_steps, NULL);
}

FUNCTION void *produce(void *unused)
{
	for (;;) {
		update_ledger();
		sem_post(&items);
	}
	return unused;
}

FUNCTION void *consume(void *unused)
{
	for (;;) {
		sem_wait(&items);
		COMPUTE(300);
	}
	return unused;
}

static void pipeline(void)
{
	run_pair(produce, consume, NULL);
}

FUNCTION void *spin_for_queue(void *unused)
{
	for (;;) {
		pthread_spin_lock(&queue_lock);
		update_ledger();
		pthread_spin_unlock(&queue_lock);
	}
	return unused;
}

static void spinlock(void)
{
	pthread_spin_init(&queue_lock, PTHREAD_PROCESS_PRIVATE);
	run_pair(spin_for_queue, spin_for_queue, NULL);
}

#ifdef _OPENMP
static void uneven_region(void)
{
	say_ready();
	for (;;) {
#pragma omp parallel for schedule(static) num_threads(2)
		for (int i = 0; i < 2; i++) {
			for (int k = 0; k < 5 * i; k++)
				update_ledger();
		}
	}
}

static void critical(void)
{
	say_ready();
#pragma omp parallel num_threads(2)
	for (;;) {
#pragma omp critical(histogram)
		update_ledger();
	}
}

static void serial_part(void)
{
#pragma omp parallel num_threads(2)
	KEEP();
	say_ready();
	for (;;)
		update_ledger();
}
#endif

static void become_worker(const char *name, pthread_mutex_t *lock)
{
	if (fork() != 0)
		return;
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	post_entries(lock);
}

static void await_signal(void)
{
	sigset_t signals;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	say_ready();
	sigwait(&signals, &number);
}

/* One worker process from the start; on SIGUSR1, another and a thread. */
static void family(void)
{
	pthread_mutex_t *lock = mmap(NULL, sizeof(*lock), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(lock, &attributes);
	become_worker("early", lock);
	await_signal();
	become_worker("late", lock);
	pthread_join(start(await_jobs, NULL), NULL);
}

static void exit_on_signal(void)
{
	await_signal();
	exit(7);
}

/* A signal or a stop would end one of these sleeps early. */
static void undisturbed(void)
{
	sigset_t none;

	sigemptyset(&none);
	say_ready();
	for (;;) {
		COMPUTE(200);
		if (sigtimedwait(&none, NULL, &(struct timespec){0, 500000}) >= 0 ||
		    errno != EAGAIN)
			exit(EXIT_FAILURE);
	}
}

FUNCTION void await_tick(int timer)
{
	uint64_t ticks;

	timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 10000000}}, NULL);
	if (read(timer, &ticks, sizeof(ticks)) < 0)
		exit(EXIT_FAILURE);
}

FUNCTION void await_reply(int peer)
{
	char byte;

	if (recv(peer, &byte, 1, 0) >= 0 || errno != EAGAIN)
		exit(EXIT_FAILURE);
}

FUNCTION void back_off(void)
{
	if (nanosleep(&(struct timespec){0, 10000000}, NULL) != 0)
		exit(EXIT_FAILURE);
}

/* On AArch64 syscall() keeps its return address in a register. */
FUNCTION void await_event(int descriptor)
{
	struct pollfd watched = {descriptor, POLLIN, 0};

	if (syscall(SYS_ppoll, &watched, 1, &(struct timespec){0, 10000000}, NULL, 0) != 0)
		exit(EXIT_FAILURE);
}

/* From glibc 2.41 on, the first three sleep at one instruction. */
static void sleeps(void)
{
	struct timeval patience = {0, 10000};
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		abort();
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	say_ready();
	for (;;) {
		await_tick(timer);
		await_reply(ends[0]);
		back_off();
		await_event(ends[1]);
	}
}

static void shielded(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	idle_pool();
}

#ifdef PLUGINS
/* Runs work() of each library in turn, and each is loaded where the last was. */
static void plugins(void)
{
	await_signal();
	for (char **path = arguments + 3; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);

		((void (*)(void))dlsym(library, "work"))();
		dlclose(library);
	}
}
#endif

static void end_run(int number)
{
	(void)number;
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
	{                                                                                          \
#name, name                                                                        \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		SCENARIO(convoy),        SCENARIO(heap_lock), SCENARIO(idle_pool),
		SCENARIO(deadlock),      SCENARIO(barrier),   SCENARIO(pipeline),
		SCENARIO(spinlock),      SCENARIO(family),    SCENARIO(exit_on_signal),
		SCENARIO(undisturbed),   SCENARIO(shielded),  SCENARIO(sleeps),
#ifdef _OPENMP
		SCENARIO(uneven_region), SCENARIO(critical),  SCENARIO(serial_part),
#endif
#ifdef PLUGINS
		SCENARIO(plugins),
#endif
	};

	arguments = argv;
	signal(SIGALRM, end_run);
	alarm(argc > 2 ? (unsigned)strtol(argv[2], NULL, 10) : 60);
	pthread_barrier_init(&step_barrier, NULL, 2);
	sem_init(&items, 0, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
