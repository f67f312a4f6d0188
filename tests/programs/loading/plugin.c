/* Built under several NAMEs, as libraries of the same layout. */
#include "tests/programs/unharmed/unharmed.h"

#define JOIN(name, part) name##_##part
#define NAMED(name, part) JOIN(name, part)
#define OWN(part) NAMED(NAME, part)

static pthread_mutex_t OWN(mutex) = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t OWN(condition) = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t OWN(spinlock);
static pthread_once_t OWN(once) = PTHREAD_ONCE_INIT;

static void set_up(void)
{
	pthread_spin_init(&OWN(spinlock), PTHREAD_PROCESS_PRIVATE);
}

static REAL_CALL void OWN(work)(pthread_mutex_t *on_heap)
{
	pthread_mutex_lock(&OWN(mutex));
	pthread_cond_timedwait(&OWN(condition), &OWN(mutex), &(struct timespec){.tv_sec = -1});
	pthread_mutex_unlock(&OWN(mutex));
	pthread_spin_lock(&OWN(spinlock));
	pthread_spin_unlock(&OWN(spinlock));
	pthread_mutex_lock(on_heap);
	pthread_mutex_unlock(on_heap);
	NO_TAIL_CALL();
}

static REAL_CALL void OWN(create)(pthread_mutex_t *on_heap)
{
	pthread_mutex_init(on_heap, NULL);
	NO_TAIL_CALL();
}

void plugin_count(int count)
{
	pthread_mutex_t *on_heap = malloc(sizeof(pthread_mutex_t));

	pthread_once(&OWN(once), set_up);
	OWN(create)(on_heap);
	for (int i = 0; i < count; i++)
		OWN(work)(on_heap);
	pthread_mutex_destroy(on_heap);
	free(on_heap);
}

static REAL_CALL void OWN(spin)(void)
{
	culprit(DELAY_S);
	NO_TAIL_CALL();
}

void plugin_spin(int rounds)
{
	while (rounds--)
		OWN(spin)();
}
