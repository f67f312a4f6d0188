/* Wants for itself each thing that the library takes. */
#include "unharmed.h"

#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define SETXID_SIGNAL 33

struct bare_action {
	void (*handler)(int);
	unsigned long flags;
	void *restorer;
	unsigned long mask;
};

static void reset_signals(void)
{
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, &(struct bare_action){0}, NULL, 8);
}

static long resets_signals(void)
{
	struct bare_action action;

	reset_signals();
	culprit(DELAY_S);
	syscall(SYS_rt_sigaction, SETXID_SIGNAL, NULL, &action, 8);
	return (long)action.handler;
}

static void reset_unseen(long number)
{
	struct bare_action action = {0};

#if defined(__x86_64__)
	register long bytes __asm__("r10") = 8;
	long call = SYS_rt_sigaction;

	__asm__ volatile("syscall"
			 : "+a"(call)
			 : "D"(number), "S"(&action), "d"(0), "r"(bytes)
			 : "rcx", "r11", "memory");
#else
	syscall(SYS_rt_sigaction, number, &action, NULL, 8);
#endif
}

static long launches(void)
{
	sigset_t all;
	long failures = 0;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int i = 0; i < 5; i++) {
		pid_t child = fork();

		if (child == 0) {
			reset_unseen(SETXID_SIGNAL);
			culprit(0.01);
			_exit(0);
		}
		failures += exit_code_of(child);
	}
	culprit(DELAY_S);
	return failures;
}

static volatile sig_atomic_t deliveries;

static void count_delivery(int number)
{
	deliveries += number == SETXID_SIGNAL;
}

static long handles_libcs_signal(void)
{
	struct bare_action action;

	signal(SIGUSR1, count_delivery);
	syscall(SYS_rt_sigaction, SIGUSR1, NULL, &action, 8);
	syscall(SYS_rt_sigaction, SETXID_SIGNAL, &action, NULL, 8);
	culprit(DELAY_S);
	kill(getpid(), SETXID_SIGNAL);
	return deliveries;
}

static long awaits_every_signal(void)
{
	unsigned long all = -1;

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all));
	culprit(DELAY_S);
	return syscall(SYS_rt_sigtimedwait, &all, NULL, &(struct timespec){0}, sizeof(all));
}

static pthread_barrier_t gate;

static void *wait_at_gate(void *unused)
{
	tally(1);
	pthread_barrier_wait(&gate);
	pthread_barrier_wait(&gate);
	return unused;
}

static long among_threads(unsigned count, long (*run)(void))
{
	pthread_t threads[count];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_barrier_init(&gate, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		CHECK(pthread_create(&threads[i], &small, wait_at_gate, NULL) == 0);
	pthread_barrier_wait(&gate);

	long result = run();

	pthread_barrier_wait(&gate);
	for (unsigned i = 0; i < count; i++)
		join_thread(threads[i]);
	return result;
}

static long count_lines(const char *path, const char *start)
{
	FILE *file = fopen(path, "r");
	char line[PATH_MAX];
	long count = 0;

	CHECK(file);
	while (fgets(line, sizeof(line), file))
		count += strncmp(line, start, strlen(start)) == 0;
	fclose(file);
	return count;
}

static long count_timers(void)
{
	return count_lines("/proc/self/timers", "ID:");
}

static long lower_the_limit(void)
{
	CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){64, 64}) == 0);
	return count_timers();
}

static long lowers_signal_limit(void)
{
	return among_threads(20, lower_the_limit);
}

/* Returns the number of timers that are not its own. */
static long make_every_timer(void)
{
	timer_t timer;
	long count = 0;

	while (timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0)
		count++;
	return count_timers() - count;
}

static long makes_every_timer(void)
{
	return among_threads(20, make_every_timer);
}

static long count_mappings(void)
{
	return count_lines("/proc/self/maps", "");
}

static long mappings(void)
{
	return among_threads(1000, count_mappings);
}

static pthread_key_t key;

static void tally_at_end(void *unused)
{
	(void)unused;
	tally(1);
}

static void *set_key(void *leaves_early)
{
	CHECK(pthread_getspecific(key) == NULL);
	pthread_setspecific(key, &key);
	if (leaves_early)
		pthread_exit(NULL);
	return NULL;
}

static long takes_every_key(void)
{
	long count = 0;

	CHECK(pthread_getspecific(key) == NULL);
	/* Before glibc 2.34 this takes a key, unless qprof has called it already. */
	CHECK(dlsym(RTLD_DEFAULT, "exit"));
	while (pthread_key_create(&key, tally_at_end) == 0)
		count++;
	for (long i = 0; i < 9000; i++)
		join_thread(start_thread(set_key, i % 100 ? NULL : &key));
	CHECK(count_timers() < 100);
	return count;
}

static void *use_stack(void *bytes)
{
	volatile char *used = alloca((size_t)bytes);

	used[0] = 0;
	pthread_mutex_lock(&tally_lock);
	pthread_cond_timedwait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &tally_lock,
			       &(struct timespec){0});
	pthread_mutex_unlock(&tally_lock);
	return used[0] ? bytes : NULL;
}

static bool smallest_stack_holds(size_t bytes)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		pthread_attr_t attributes;
		pthread_t thread;
		size_t asked;

		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
		pthread_attr_setguardsize(&attributes, PTHREAD_STACK_MIN);
		CHECK(pthread_create(&thread, &attributes, use_stack, (void *)bytes) == 0);
		join_thread(thread);
		pthread_attr_getstacksize(&attributes, &asked);
		_exit(asked != (size_t)PTHREAD_STACK_MIN);
	}
	return waitpid(child, &status, 0) == child && status == 0;
}

static long stack_room(void)
{
	size_t room = 0;

	for (size_t step = PTHREAD_STACK_MIN; step >= 64; step /= 2)
		room += smallest_stack_holds(room + step) ? step : 0;
	return (long)room;
}

RUN_SCENARIOS(SCENARIO(resets_signals), SCENARIO(launches), SCENARIO(handles_libcs_signal),
	      SCENARIO(lowers_signal_limit), SCENARIO(makes_every_timer), SCENARIO(mappings),
	      SCENARIO(takes_every_key), SCENARIO(stack_room), SCENARIO(awaits_every_signal))
