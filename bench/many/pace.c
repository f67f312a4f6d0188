/*
 * Preloaded into QEMU, to make its CPUs equally fast however many of them are busy.
 *
 * Each emulated CPU is a thread that shares a host CPU with as many others. When idle it spins, so
 * that its share does not go to them. They take very short turns, and the guest's clock runs
 * PACE_SLOWDOWN times slower than the host's, so that the guest hardly notices.
 *
 * That is costly, so the spinning and the turns last only while the file PACE_SWITCH starts with 1.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	NS_PER_S = 1000000000,
	TURN_NS = 100000, /* the shortest slice that Linux grants */
	SWITCH_POLL_NS = 20000000,
	GUEST_CPU_NICE = 5, /* QEMU's other threads deliver the timers, so they go first */
	MAX_GUEST_CPUS = 256,
};

struct guest_cpu {
	/* What it spins for. Its thread sets it, and whoever signals that condition clears it. */
	_Alignas(64) pthread_cond_t *_Atomic awaited;
};

/* The kernel's struct sched_attr, which older glibc does not declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline_ns, period_ns;
};

static struct guest_cpu guest_cpus[MAX_GUEST_CPUS];
static int guest_cpu_count, host_cpus[CPU_SETSIZE], host_cpu_count;
static long slowdown;
static const volatile char *pace_switch;

static struct {
	__typeof__(clock_gettime) *clock_gettime;
	__typeof__(ppoll) *ppoll;
	__typeof__(pthread_cond_wait) *wait;
	__typeof__(pthread_cond_broadcast) *broadcast;
} real;

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(EXIT_FAILURE, "%s is not set", name);
	return value;
}

/* Other libraries' constructors can call in before ours has run, but there is one thread then. */
static void load(void)
{
	if (slowdown)
		return;
	slowdown = strtol(setting("PACE_SLOWDOWN"), NULL, 10);
	if (slowdown < 1)
		errx(EXIT_FAILURE, "PACE_SLOWDOWN must be a positive number");
	real.clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	real.ppoll = dlsym(RTLD_NEXT, "ppoll");
	real.wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.3.2");
	real.broadcast = dlvsym(RTLD_NEXT, "pthread_cond_broadcast", "GLIBC_2.3.2");
}

static bool pacing(void)
{
	return *pace_switch == '1';
}

/* ---- The guest's clock */

static struct timespec scaled(struct timespec time, long multiplier, long divisor)
{
	__int128 ns = ((__int128)time.tv_sec * NS_PER_S + time.tv_nsec) * multiplier / divisor;

	return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	load();

	int result = real.clock_gettime(clock, time);

	if (result == 0 && clock == CLOCK_MONOTONIC)
		*time = scaled(*time, 1, slowdown);
	return result;
}

/* QEMU's main loop sleeps here until the guest's next timer. */
int ppoll(struct pollfd *files, nfds_t count, const struct timespec *limit, const sigset_t *mask)
{
	load();
	if (!limit)
		return real.ppoll(files, count, NULL, mask);

	struct timespec host_limit = scaled(*limit, slowdown, 1);

	return real.ppoll(files, count, &host_limit, mask);
}

/* The name by which a fortified build calls it. */
int fortified_ppoll(struct pollfd *files, nfds_t count, const struct timespec *limit,
		    const sigset_t *mask) __asm__("__ppoll_chk");

int fortified_ppoll(struct pollfd *files, nfds_t count, const struct timespec *limit,
		    const sigset_t *mask)
{
	return ppoll(files, count, limit, mask);
}

/* ---- Turns on the host's CPUs */

static void take_turns_on(int host_cpu, int policy, int nice)
{
	struct scheduling scheduling = {
		.size = sizeof(scheduling), .policy = policy, .nice = nice, .slice_ns = TURN_NS};
	cpu_set_t only;

	scheduling.nice += getpriority(PRIO_PROCESS, getpid());
	if (syscall(SYS_sched_setattr, 0, &scheduling, 0) != 0)
		err(EXIT_FAILURE, "sched_setattr");
	if (host_cpu < 0)
		return;
	CPU_ZERO(&only);
	CPU_SET(host_cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) != 0)
		err(EXIT_FAILURE, "sched_setaffinity");
}

/* The host sees that a slice is over only at its next tick, or when a thread wakes. */
static void *end_turns(void *host_cpu)
{
	take_turns_on(*(int *)host_cpu, SCHED_OTHER, 0);
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;)
		nanosleep(&(struct timespec){.tv_nsec = pacing() ? TURN_NS : SWITCH_POLL_NS}, NULL);
	return NULL;
}

static void start_ending_turns(int *host_cpu)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	if (pthread_create(&thread, &attributes, end_turns, host_cpu) != 0)
		errx(EXIT_FAILURE, "cannot start a thread");
	pthread_attr_destroy(&attributes);
}

__attribute__((constructor)) static void start(void)
{
	cpu_set_t allowed;
	int file = open(setting("PACE_SWITCH"), O_RDONLY | O_CLOEXEC);

	load();
	pace_switch = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
	if (pace_switch == MAP_FAILED)
		err(EXIT_FAILURE, "PACE_SWITCH");
	close(file);

	guest_cpu_count = (int)strtol(setting("PACE_CPUS"), NULL, 10);
	if (guest_cpu_count < 1 || guest_cpu_count > MAX_GUEST_CPUS)
		errx(EXIT_FAILURE, "PACE_CPUS must be from 1 to %d", MAX_GUEST_CPUS);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		err(EXIT_FAILURE, "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed)) {
			host_cpus[host_cpu_count] = cpu;
			start_ending_turns(&host_cpus[host_cpu_count++]);
		}
	}
	take_turns_on(-1, SCHED_OTHER, 0);
}

/* ---- Idle CPUs */

/* The emulated CPU that the calling thread is, or NULL. QEMU names such a thread "CPU 3/TCG". */
static struct guest_cpu *own_guest_cpu(void)
{
	static __thread struct guest_cpu *own;
	char name[16] = "";

	if (own)
		return own;
	prctl(PR_GET_NAME, name);
	if (strncmp(name, "CPU ", 4) != 0)
		return NULL;

	long index = strtol(name + 4, NULL, 10);

	take_turns_on(host_cpus[index % host_cpu_count], SCHED_BATCH, GUEST_CPU_NICE);
	own = &guest_cpus[index];
	return own;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	struct guest_cpu *cpu = own_guest_cpu();

	load();
	if (!cpu || !pacing())
		return real.wait(condition, mutex);

	/* Sequentially consistent with pthread_cond_broadcast(); the mutex orders all other data.
	 */
	cpu->awaited = condition;
	pthread_mutex_unlock(mutex);
	while (cpu->awaited && pacing())
		continue;
	cpu->awaited = NULL;
	return pthread_mutex_lock(mutex);
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
	load();
	for (int i = 0; i < guest_cpu_count; i++)
		if (guest_cpus[i].awaited == condition)
			guest_cpus[i].awaited = NULL;
	return real.broadcast(condition);
}

/* A waiter must expect to be woken for nothing. */
int pthread_cond_signal(pthread_cond_t *condition)
{
	return pthread_cond_broadcast(condition);
}
