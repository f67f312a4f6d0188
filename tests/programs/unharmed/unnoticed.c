/* Looks for signs that its stacks are being sampled. */
#include "unharmed.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#define SEEMS_SINGLE_THREADED __libc_single_threaded
#else
#define SEEMS_SINGLE_THREADED 1
#endif

/* Each of these fails with EINTR if a handler runs, whatever SA_RESTART says. */
static long never_interrupted(void)
{
	const struct timespec moment = {0, 1000};
	int epoll = epoll_create1(0);
	struct epoll_event event;
	sigset_t none;
	long interruptions = 0;

	sigemptyset(&none);
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 3 * DELAY_S) {
		culprit(1e-4);
		interruptions += ppoll(NULL, 0, &moment, &none) != 0;
		interruptions += nanosleep(&moment, NULL) != 0;
		interruptions += select(0, NULL, NULL, NULL, &(struct timeval){0, 1}) != 0;
		interruptions += epoll_pwait(epoll, &event, 1, 0, &none) != 0;
		interruptions += sigtimedwait(&none, NULL, &moment) != -1 || errno != EAGAIN;
	}
	return interruptions;
}

/* These do not sleep, but look for a pending signal as they work, where a tick may find them. */
static long never_cut_short(void)
{
	static char bytes[1 << 16];
	struct pollfd silent[64];
	int noise = open("/dev/urandom", O_RDONLY);
	int pipe_ends[2];
	long interruptions = 0;

	CHECK(noise >= 0 && pipe(pipe_ends) == 0);
	for (size_t i = 0; i < LENGTH(silent); i++)
		silent[i] = (struct pollfd){.fd = pipe_ends[0], .events = POLLIN};
	culprit(DELAY_S);
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 3 * DELAY_S) {
		for (int i = 0; i < 100; i++)
			interruptions += poll(silent, LENGTH(silent), 0) != 0;
		interruptions += read(noise, bytes, sizeof(bytes)) != sizeof(bytes);
	}
	return interruptions;
}

static volatile sig_atomic_t deliveries[NSIG];

static void count_delivery(int number)
{
	deliveries[number]++;
}

static long own_handlers_and_timers(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
	struct itimerval soon = {.it_value = {0, 10000}};
	timer_t timer;

	for (int number = 1; number < NSIG; number++) {
		struct sigaction old;

		if (sigaction(number, &(struct sigaction){.sa_handler = count_delivery}, &old) == 0)
			printf("%d", old.sa_handler == SIG_DFL);
	}
	CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
	timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 10000000}}, NULL);
	setitimer(ITIMER_PROF, &soon, NULL);
	setitimer(ITIMER_VIRTUAL, &soon, NULL);
	setitimer(ITIMER_REAL, &soon, NULL);
	do
		culprit(DELAY_S);
	while (!deliveries[SIGPROF] || !deliveries[SIGVTALRM]);
	for (int number = 1; number < NSIG; number++)
		printf(" %d", deliveries[number]);
	return SIGRTMIN;
}

static void on_timer(union sigval unused)
{
	(void)unused;
	reach_step(1);
}

/* With its first thread, libc installs a handler for the signal that takes the samples. */
static long first_thread_is_libcs(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
	timer_t timer;

	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	culprit(DELAY_S);
	timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL);
	await_step(1);
	return setuid(getuid());
}

static void *work_with_all_blocked(void *unused)
{
	sigset_t before = {0};
	sigset_t after = {0};

	pthread_sigmask(SIG_BLOCK, NULL, &before);
	culprit(DELAY_S);
	pthread_sigmask(SIG_BLOCK, NULL, &after);
	CHECK(memcmp(&before, &after, sizeof(before)) == 0);
	sigpending(&after);
	CHECK(sigisemptyset(&after));
	kill(getpid(), SIGUSR2);
	return unused;
}

static long all_blocked(void)
{
	struct signalfd_siginfo info;
	sigset_t all;
	int received;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);

	int fd = signalfd(-1, &all, SFD_NONBLOCK);
	pthread_t worker = start_thread(work_with_all_blocked, NULL);

	CHECK(sigwait(&all, &received) == 0);
	join_thread(worker);
	CHECK(read(fd, &info, sizeof(info)) < 0);
	return received;
}

static void *work_near_the_end(void *unused)
{
	pthread_attr_t attributes;
	void *low;
	size_t bytes;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &low, &bytes);

	volatile char used[(char *)__builtin_frame_address(0) - (char *)low - 2048];

	used[0] = 0;
	culprit(DELAY_S / 2);
	tally(1 + used[0]);
	return unused;
}

static long nearly_full_stacks(void)
{
	const size_t sizes[] = {PTHREAD_STACK_MIN, 1 << 20};

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		pthread_attr_t attributes;
		pthread_t thread;

		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, sizes[i]);
		CHECK(pthread_create(&thread, &attributes, work_near_the_end, NULL) == 0);
		join_thread(thread);
	}
	return 0;
}

static void print_signal_stack(const char *expected)
{
	stack_t stack;

	CHECK(sigaltstack(NULL, &stack) == 0);
	printf("%d %zu %d, ", stack.ss_sp == expected, stack.ss_size, stack.ss_flags);
}

/* No signal of the program's ever uses it, so it does not matter that it is too small. */
static long own_signal_stack(void)
{
	static char memory[32 << 10];
	const size_t tiny_bytes = 5 << 10;

	print_signal_stack(NULL);
	printf("%d ", sigaltstack(&(stack_t){memory, 0, 1}, NULL) == -1 && errno == ENOMEM);
	CHECK(sigaltstack(&(stack_t){memory + tiny_bytes, 0, tiny_bytes}, NULL) == 0);
	culprit(DELAY_S / 2);
	print_signal_stack(memory + tiny_bytes);
	for (size_t i = 0; i < sizeof(memory); i++)
		CHECK(memory[i] == 0);
	CHECK(sigaltstack(&(stack_t){memory, 0, sizeof(memory)}, NULL) == 0);
	print_signal_stack(memory);
	CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
	culprit(DELAY_S / 2);
	print_signal_stack(NULL);
	return 0;
}

/* The timer's signal would kill a program that has no handler for it yet. */
static long execs(void)
{
	long left = getenv("EXECS") ? strtol(getenv("EXECS"), NULL, 10) : 60;
	char number[24];

	tally(1);
	culprit(0.001);
	if (left == 1)
		return 0;
	snprintf(number, sizeof(number), "%ld", left - 1);
	setenv("EXECS", number, 1);
	return execl("/proc/self/exe", "unnoticed", "execs", NULL);
}

#define KEEPS_ERRNO(call) (errno = EDOM, (void)(call), CHECK(errno == EDOM))

static void *contend(void *unused)
{
	static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	sem_t semaphore;

	CHECK(errno == 0);
	KEEPS_ERRNO(sem_init(&semaphore, 0, 0));
	for (int i = 0; i < 200; i++) {
		KEEPS_ERRNO(pthread_rwlock_wrlock(&rwlock));
		KEEPS_ERRNO(culprit(2e-5));
		KEEPS_ERRNO(pthread_rwlock_unlock(&rwlock));
		KEEPS_ERRNO(pthread_mutex_lock(&tally_lock));
		KEEPS_ERRNO(pthread_cond_timedwait(&condition, &tally_lock, &(struct timespec){0}));
		KEEPS_ERRNO(pthread_cond_signal(&condition));
		KEEPS_ERRNO(pthread_mutex_unlock(&tally_lock));
		KEEPS_ERRNO(sem_post(&semaphore));
		KEEPS_ERRNO(sem_wait(&semaphore));
		CHECK(sem_trywait(&semaphore) == -1 && errno == EAGAIN);
	}
	return unused;
}

static long errno_is_kept(void)
{
	pthread_t threads[3];

	CHECK(errno == 0);
	for (size_t i = 0; i < LENGTH(threads); i++)
		KEEPS_ERRNO(threads[i] = start_thread(contend, NULL));
	for (size_t i = 0; i < LENGTH(threads); i++)
		KEEPS_ERRNO(join_thread(threads[i]));
	return 0;
}

static void print_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	printf("%d ", count);
}

static long nothing_added(void)
{
	sigset_t mask;

	tally(1);
	print_entries("/proc/self/fd");
	print_entries("/proc/self/task");
	sigprocmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = {0};

		sigaction(number, NULL, &action);
		printf("%d%d ", sigismember(&mask, number), action.sa_handler == SIG_IGN);
	}
	CHECK(wait(NULL) == -1 && errno == ECHILD);
	return SEEMS_SINGLE_THREADED;
}

RUN_SCENARIOS(SCENARIO(never_interrupted), SCENARIO(never_cut_short),
	      SCENARIO(own_handlers_and_timers), SCENARIO(first_thread_is_libcs),
	      SCENARIO(all_blocked), SCENARIO(nearly_full_stacks), SCENARIO(own_signal_stack),
	      SCENARIO(execs), SCENARIO(errno_is_kept), SCENARIO(nothing_added))
