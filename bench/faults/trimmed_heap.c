/* Each step frees all that it allocated, so malloc trims its heap. Fixed: it is told not to. */
#include "bench/faults/brief_work.h"

#include <malloc.h>

#define BLOCKS 64
#define BLOCK_WORDS 8192

NOT_INLINED static void advance_mesh(void)
{
	uint64_t *blocks[BLOCKS];

	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(BLOCK_WORDS * sizeof(uint64_t));
#pragma omp parallel for
	for (int i = 0; i < BLOCKS; i++)
		for (int word = 0; word < BLOCK_WORDS; word++)
			blocks[i][word] = mix(word, 2);
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
}

static void run(void)
{
	/* What the runtime allocates for its first team would pin the top of the heap. */
#pragma omp parallel
	KEEP();
	if (fixed)
		mallopt(M_TRIM_THRESHOLD, 1 << 30);
	for (int step = 0; step < 250; step++)
		advance_mesh();
}
