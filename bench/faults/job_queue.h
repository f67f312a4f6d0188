/* A bounded queue of jobs that are all alike. */
#ifndef QPROF_BENCH_JOB_QUEUE_H
#define QPROF_BENCH_JOB_QUEUE_H

#include "bench/faults/brief_work.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static int queued;
static bool closed;

NOT_INLINED static bool take_job(void)
{
	pthread_mutex_lock(&queue_lock);
	while (!queued && !closed)
		pthread_cond_wait(&has_job, &queue_lock);
	bool found = queued > 0;

	queued -= found;
	pthread_cond_signal(&has_room);
	pthread_mutex_unlock(&queue_lock);
	return found;
}

NOT_INLINED static void add_job(int room, int (*wake)(pthread_cond_t *))
{
	pthread_mutex_lock(&queue_lock);
	while (queued >= room)
		pthread_cond_wait(&has_room, &queue_lock);
	queued++;
	wake(&has_job);
	pthread_mutex_unlock(&queue_lock);
}

static void close_queue(void)
{
	pthread_mutex_lock(&queue_lock);
	closed = true;
	pthread_cond_broadcast(&has_job);
	pthread_mutex_unlock(&queue_lock);
}

#endif
