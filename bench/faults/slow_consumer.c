/* The last stage of a pipeline holds the first back. Fixed: it runs on every CPU. */
#include "bench/faults/fault.h"

#include <semaphore.h>

#define BLOCKS 300

static sem_t free_slots;
static sem_t full_slots;
static long undecoded = BLOCKS;
static long uncompressed = BLOCKS;

static void decode_block(void)
{
	COMPUTE(600);
}

static void compress_block(void)
{
	COMPUTE(2000);
}

static void *decode(void *unused)
{
	while (take_one(&undecoded)) {
		sem_wait(&free_slots);
		decode_block();
		sem_post(&full_slots);
	}
	return unused;
}

static void *compress(void *unused)
{
	while (take_one(&uncompressed)) {
		sem_wait(&full_slots);
		compress_block();
		sem_post(&free_slots);
	}
	return unused;
}

static void run(void)
{
	sem_init(&free_slots, 0, 8 * cpus);
	sem_init(&full_slots, 0, 0);

	struct team decoders = team_start(cpus, decode);

	team_run(fixed ? cpus : 1, compress);
	team_join(decoders);
}
