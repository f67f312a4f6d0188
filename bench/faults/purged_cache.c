/* An allocator gives its pages back after every batch. Fixed: it keeps them. */
#include "bench/faults/brief_work.h"

#include <sys/mman.h>

#define SLAB_BYTES (1 << 20)

NOT_INLINED static void fill_slab(char *slab)
{
	for (int at = 0; at < SLAB_BYTES; at += 1024)
		slab[at] = (char)mix(at, 300);
}

NOT_INLINED static void purge_slab(char *slab)
{
	if (!fixed)
		madvise(slab, SLAB_BYTES, MADV_DONTNEED);
	KEEP();
}

static void *run_batches(void *unused)
{
	char *slab = aligned_alloc(1 << 16, SLAB_BYTES);

	for (int batch = 0; batch < 600; batch++) {
		fill_slab(slab);
		purge_slab(slab);
	}
	free(slab);
	return unused;
}

static void run(void)
{
	team_run(cpus, run_batches);
}
