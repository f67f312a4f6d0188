/*
 * The least that a profiler with qprof's figures could do: count arcs, publish a stack of calls and
 * tasks, read the clock around OpenMP's regions and barriers, and try a mutex before waiting for
 * it. It checks nothing, so it suits only the benchmarks.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <time.h>

#define ARC_COUNT 8192
#define FACTOR 0x61c88647

void hook_enter(uint64_t function) __asm__("__cyg_profile_func_enter");
void hook_exit(void) __asm__("__cyg_profile_func_exit");
void GOMP_barrier(void);
void GOMP_parallel(void (*body)(void *), void *data, unsigned size, unsigned flags);
void GOMP_task(void (*body)(void *), void *data, void *copy, long bytes, long alignment,
	       bool deferred, unsigned flags, void **depend, int priority, void *detach);

struct frame {
	uint64_t function;
	uint64_t path;
};

struct arc {
	uint64_t key; /* of both callee and caller */
	uint64_t count;
};

struct tables {
	struct frame frames[256];
	struct arc arcs[ARC_COUNT];
};

static struct tables no_tables;

/* Volatile stands for the sampler, which would read these. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
	struct frame *top;
	struct tables *tables;
	volatile uint64_t path;
	volatile uint64_t time;
} own = {no_tables.frames, &no_tables, 0, 0};

static __typeof__(GOMP_barrier) *real_barrier;
static __typeof__(GOMP_parallel) *real_parallel;
static __typeof__(GOMP_task) *real_task;
static __typeof__(pthread_mutex_lock) *real_lock, *real_trylock, *real_unlock;

static __attribute__((constructor)) void find_runtime(void)
{
	void *runtime = dlopen("libgomp.so.1", RTLD_NOW);

	real_barrier = dlsym(runtime, "GOMP_barrier");
	real_parallel = dlsym(runtime, "GOMP_parallel");
	real_task = dlsym(runtime, "GOMP_task");
	real_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
	real_trylock = dlsym(RTLD_NEXT, "pthread_mutex_trylock");
	real_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
}

static struct arc *arc_for(uint64_t key)
{
	return &own.tables->arcs[key / sizeof(struct arc) % ARC_COUNT];
}

static void push(uint64_t function)
{
	struct frame *top = own.top++;

	top[1] = (struct frame){function, top->path * FACTOR + function};
	own.path = top[1].path;
}

/* A real table would look further, and not write over another arc. */
static __attribute__((cold, noinline)) void enter_new_arc(uint64_t function, uint64_t key)
{
	if (own.tables == &no_tables) {
		own.tables = calloc(1, sizeof(*own.tables));
		if (!own.tables)
			abort();
		own.top = own.tables->frames;
	}
	*arc_for(key) = (struct arc){key, 1};
	push(function);
}

void hook_enter(uint64_t function)
{
	uint64_t key = own.top->function * FACTOR + function;
	struct arc *arc = arc_for(key);

	if (arc->key != key) {
		enter_new_arc(function, key);
		return;
	}
	arc->count++;
	push(function);
}

void hook_exit(void)
{
	own.path = (--own.top)->path;
}

static __attribute__((noinline)) int try_then_lock(pthread_mutex_t *mutex)
{
	return real_trylock(mutex) ? real_lock(mutex) : 0;
}

/* These two record nothing at all. */
int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	return __builtin_expect(__libc_single_threaded, 1) ? real_lock(mutex)
							   : try_then_lock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	return real_unlock(mutex);
}

static void read_clock(void)
{
#if defined(__x86_64__)
	own.time = __builtin_ia32_rdtsc();
#else
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	own.time = now.tv_nsec;
#endif
}

void GOMP_barrier(void)
{
	read_clock();
	real_barrier();
	read_clock();
}

/* Members must learn which region they are in, so the opener writes a line that they read. */
static struct team {
	_Alignas(64) void (*body)(void *);
	void *data;
} team;

static void run_member(void *unused)
{
	(void)unused;
	read_clock();
	team.body(team.data);
	read_clock();
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned size, unsigned flags)
{
	read_clock();
	team = (struct team){body, data};
	real_parallel(run_member, NULL, size, flags);
	read_clock();
}

/* One place is enough for a program with one kind of task. */
static _Alignas(64) void (*task_body)(void *);

static void run_task(void *data)
{
	if (own.tables == &no_tables)
		hook_enter((uint64_t)task_body);
	else
		push((uint64_t)task_body);
	task_body(data);
	hook_exit();
}

void GOMP_task(void (*body)(void *), void *data, void *copy, long bytes, long alignment,
	       bool deferred, unsigned flags, void **depend, int priority, void *detach)
{
	if (task_body != body)
		task_body = body;
	real_task(run_task, data, copy, bytes, alignment, deferred, flags, depend, priority,
		  detach);
}
