/*
 * Readers overlap, and shut out the writer that the run waits for. Fixed: the lock prefers writers.
 */
#include "bench/faults/fault.h"

static pthread_rwlock_t scene_lock;
static bool finished;

static void *draw_frames(void *index)
{
	uint64_t random = index_of(index);

	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
		pthread_rwlock_rdlock(&scene_lock);
		COMPUTE(300 + next_random(&random) % 200);
		pthread_rwlock_unlock(&scene_lock);
		COMPUTE(8);
	}
	return NULL;
}

static NOT_INLINED void move_object(void)
{
	pthread_rwlock_wrlock(&scene_lock);
	COMPUTE(20);
	pthread_rwlock_unlock(&scene_lock);
	KEEP();
}

static void run(void)
{
	pthread_rwlockattr_t kind;

	pthread_rwlockattr_init(&kind);
	if (fixed)
		pthread_rwlockattr_setkind_np(&kind, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
	pthread_rwlock_init(&scene_lock, &kind);
	struct team readers = team_start(2, draw_frames);

	for (int i = 0; i < 100; i++) {
		COMPUTE(2000);
		move_object();
	}
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	team_join(readers);
}
