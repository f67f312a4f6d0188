/* One reader feeds a thread for each CPU, and cannot keep up with many. Fixed: many read. */
#include "bench/many/faults/steady.h"

#include <semaphore.h>

#define BLOCKS 192

static sem_t parsed;
static long unparsed = BLOCKS;
static long unencoded = BLOCKS;

static void parse_block(void)
{
	WORK(2800);
}

static void *read_blocks(void *unused)
{
	while (take_one(&unparsed)) {
		parse_block();
		sem_post(&parsed);
	}
	return unused;
}

static void *encode_blocks(void *unused)
{
	while (take_one(&unencoded)) {
		sem_wait(&parsed);
		WORK(11200);
	}
	return unused;
}

static void run(void)
{
	sem_init(&parsed, 0, 0);
	struct team encoders = team_start(cpus, encode_blocks);

	team_run(fixed ? cpus : 1, read_blocks);
	team_join(encoders);
}
