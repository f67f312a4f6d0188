/*
 * Two threads go through every path that involves no other thread, first to warm up and then
 * between two stores to `mark`. With the argument "waits" they also meet at a pthread barrier.
 * Prints the addresses of `mark`, of the one lock that they share, and of libqprof's code.
 */
#include "basics.h"

#include <link.h>
#include <omp.h>
#include <qprof.h>
#include <semaphore.h>
#include <stdbool.h>

#define ROUNDS 3
#define QUEUES 48

static struct objects {
	_Alignas(64) pthread_mutex_t mutex;
	pthread_mutex_t recursive;
	pthread_rwlock_t rwlock;
	pthread_spinlock_t spinlock;
	pthread_cond_t condition;
	sem_t semaphore;
	omp_lock_t omp_lock;
	int own_lock;
	struct queue {
		pthread_mutex_t mutex;
		pthread_cond_t condition;
	} queues[QUEUES];
} objects[2];

extern char critical_lock[] __asm__(".gomp_critical_user_turns");
static volatile int mark;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static bool waits;

REAL_CALL void do_little(void)
{
	NO_TAIL_CALL();
}

static void prepare(struct objects *own)
{
	pthread_mutex_init(&own->mutex, NULL);
	own->recursive = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_rwlock_init(&own->rwlock, NULL);
	pthread_spin_init(&own->spinlock, PTHREAD_PROCESS_PRIVATE);
	pthread_cond_init(&own->condition, NULL);
	sem_init(&own->semaphore, 0, 0);
	omp_init_lock(&own->omp_lock);
}

static void use_objects(struct objects *own)
{
	pthread_mutex_lock(&own->mutex);
	pthread_mutex_lock(&own->recursive);
	pthread_cond_signal(&own->condition);
	pthread_mutex_unlock(&own->recursive);
	pthread_mutex_unlock(&own->mutex);
	CHECK(pthread_mutex_trylock(&own->mutex) == 0);
	pthread_mutex_unlock(&own->mutex);
	pthread_rwlock_rdlock(&own->rwlock);
	pthread_rwlock_unlock(&own->rwlock);
	pthread_rwlock_wrlock(&own->rwlock);
	pthread_rwlock_unlock(&own->rwlock);
	pthread_spin_lock(&own->spinlock);
	pthread_spin_unlock(&own->spinlock);
	sem_post(&own->semaphore);
	sem_wait(&own->semaphore);
	pthread_once(&once, do_little);
	omp_set_lock(&own->omp_lock);
	omp_unset_lock(&own->omp_lock);
	qprof_lock_acquired(&own->own_lock);
	qprof_lock_releasing(&own->own_lock);
	qprof_count("rounds", 1);
}

/* Enough of them that some would meet in a table by address. */
static void wait_alone(struct objects *own)
{
	for (struct queue *queue = own->queues; queue < own->queues + QUEUES; queue++) {
		pthread_mutex_lock(&queue->mutex);
		pthread_cond_timedwait(&queue->condition, &queue->mutex, &(struct timespec){0});
		pthread_mutex_unlock(&queue->mutex);
	}
}

REAL_CALL void run_region(void)
{
#pragma omp parallel num_threads(2)
	{
		use_objects(&objects[omp_get_thread_num()]);
		wait_alone(&objects[omp_get_thread_num()]);
#pragma omp task if (0)
		do_little();
#pragma omp taskwait
#pragma omp critical(turns)
		do_little();
#pragma omp barrier
		if (waits)
			pthread_barrier_wait(&barrier);
	}
}

static int print_code(struct dl_phdr_info *module, size_t bytes, void *unused)
{
	(void)bytes, (void)unused;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		size_t start = module->dlpi_addr + segment->p_vaddr;

		if (strstr(module->dlpi_name, "libqprof") && segment->p_flags & PF_X)
			printf("%zx %zx\n", start, start + segment->p_memsz);
	}
	return 0;
}

int main(int argc, char **argv)
{
	waits = argc > 1 && strcmp(argv[1], "waits") == 0;
	pthread_barrier_init(&barrier, NULL, 2);
	prepare(&objects[0]);
	prepare(&objects[1]);
	for (int round = 0; round < 2 * ROUNDS; round++) {
		if (round == ROUNDS)
			mark = 1;
		run_region();
	}
	mark = 0;
	printf("%zx %zx\n", (size_t)&mark, (size_t)critical_lock);
	return dl_iterate_phdr(print_code, NULL);
}
