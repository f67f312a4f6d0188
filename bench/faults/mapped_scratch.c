/* Each request maps its scratch memory, and unmaps it. Fixed: each thread keeps it. */
#include "bench/faults/brief_work.h"

#include <sys/mman.h>

#define SCRATCH_BYTES (64 << 10)

SUPPORT char *map_scratch(void)
{
	return mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
}

NOT_INLINED static void decode_request(char *kept)
{
	char *scratch = fixed ? kept : map_scratch();

	for (int at = 0; at < SCRATCH_BYTES; at += 4096)
		scratch[at] = (char)mix(at, 1500);
	if (!fixed)
		munmap(scratch, SCRATCH_BYTES);
	KEEP();
}

static void *decode_requests(void *unused)
{
	char *kept = map_scratch();

	for (int i = 0; i < 6000; i++)
		decode_request(kept);
	return unused;
}

static void run(void)
{
	team_run(cpus, decode_requests);
}
