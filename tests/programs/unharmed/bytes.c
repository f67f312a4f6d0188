/* Prints checksums of synchronization objects, wherever they live, before and after their use. */
#include "unharmed.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <threads.h>

#define PAGE_BYTES 65536L
#define USES 10

struct objects {
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	pthread_cond_t condition;
	pthread_once_t once;
	pthread_spinlock_t spinlock;
	pthread_barrier_t barrier;
	sem_t semaphore;
	mtx_t c11_mutex;
};

static void print_checksum(const struct objects *objects)
{
	unsigned long sum = 0;

	for (size_t i = 0; i < sizeof(*objects); i++)
		sum = sum * 131 + ((const unsigned char *)objects)[i];
	printf("%lx\n", sum);
}

static void do_nothing(void)
{
}

static REAL_CALL void use_locks(struct objects *objects, int uses)
{
	for (int i = 0; i < uses; i++) {
		CHECK(pthread_mutex_lock(&objects->mutex) == 0);
		pthread_cond_timedwait(&objects->condition, &objects->mutex, &(struct timespec){0});
		pthread_mutex_unlock(&objects->mutex);
		CHECK(pthread_rwlock_rdlock(&objects->rwlock) == 0);
		pthread_rwlock_unlock(&objects->rwlock);
	}
	pthread_once(&objects->once, do_nothing);
	print_checksum(objects);
}

static void initialize_and_use(struct objects *objects)
{
	pthread_mutex_init(&objects->mutex, NULL);
	pthread_rwlock_init(&objects->rwlock, NULL);
	pthread_cond_init(&objects->condition, NULL);
	pthread_spin_init(&objects->spinlock, PTHREAD_PROCESS_PRIVATE);
	pthread_barrier_init(&objects->barrier, NULL, 1);
	sem_init(&objects->semaphore, 0, 1);
	mtx_init(&objects->c11_mutex, mtx_plain);
	print_checksum(objects);
	pthread_spin_lock(&objects->spinlock);
	pthread_spin_unlock(&objects->spinlock);
	pthread_barrier_wait(&objects->barrier);
	sem_wait(&objects->semaphore);
	mtx_lock(&objects->c11_mutex);
	mtx_unlock(&objects->c11_mutex);
	use_locks(objects, USES);
}

static struct objects *map_file(const char *name, void *address, int flags)
{
	int file = open(name, O_RDWR | O_CREAT, 0600);

	CHECK(file >= 0 && ftruncate(file, 4 * PAGE_BYTES) == 0);
	address = mmap(address, 3 * PAGE_BYTES, PROT_READ | PROT_WRITE, flags, file, 0);
	CHECK(address != MAP_FAILED);
	close(file);
	return address;
}

static struct objects *attach_segment(void)
{
	int id = shmget(IPC_PRIVATE, PAGE_BYTES, 0600);
	void *address = shmat(id, NULL, 0);

	shmctl(id, IPC_RMID, NULL);
	CHECK(address != MAP_FAILED);
	return address;
}

/* Zeros are valid locks too, so each place is used first without any init function. */
static long everywhere(void)
{
	static struct objects in_variable;
	struct objects on_stack;
	struct objects *on_heap = calloc(1, sizeof(*on_heap));
	char *split = (char *)map_file("split", NULL, MAP_SHARED);
	struct objects *places[] = {
		&in_variable,
		map_file("shared", NULL, MAP_SHARED),
		map_file("private", NULL, MAP_PRIVATE),
		mremap(map_file("moved", NULL, MAP_SHARED), 3 * PAGE_BYTES, 4 * PAGE_BYTES,
		       MREMAP_MAYMOVE),
		(struct objects *)(split + 2 * PAGE_BYTES),
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
		attach_segment(),
	};

	munmap(split + PAGE_BYTES, PAGE_BYTES);
	for (size_t i = 0; i < LENGTH(places); i++) {
		use_locks(places[i], USES);
		initialize_and_use(places[i]);
	}
	initialize_and_use(memset(&on_stack, 0, sizeof(on_stack)));
	initialize_and_use(on_heap);
	free(on_heap);
	return 0;
}

static long one_file_after_another(void)
{
	struct objects *objects = map_file("first", NULL, MAP_SHARED);

	use_locks(objects, 3);
	use_locks(map_file("second", objects, MAP_SHARED | MAP_FIXED), 5);
	return 0;
}

/* A heap image whose locks have been used goes to a file, for the next run. */
static long save(void)
{
	struct objects *objects = calloc(1, sizeof(*objects));

	use_locks(objects, 1);
	memcpy(map_file("image", NULL, MAP_SHARED), objects, sizeof(*objects));
	free(objects);
	return 0;
}

static long restore(void)
{
	struct objects *image = map_file("image", NULL, MAP_SHARED);
	struct objects *copy = memcpy(malloc(sizeof(*copy)), image, sizeof(*copy));

	tally(100);
	use_locks(image, 3);
	use_locks(copy, 5);
	free(copy);
	return 0;
}

RUN_SCENARIOS(SCENARIO(everywhere), SCENARIO(one_file_after_another), SCENARIO(save),
	      SCENARIO(restore))
