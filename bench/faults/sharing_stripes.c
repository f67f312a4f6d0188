/* Each thread shades every n-th pixel. Fixed: a block of them. */
#include "bench/faults/fault.h"

#define PIXELS 16384

static _Alignas(128) volatile uint32_t pixels[PIXELS];

NOT_INLINED static void shade(long first, long end, long step, uint32_t frame)
{
	for (long i = first; i < end; i += step)
		pixels[i] = (uint32_t)i * frame;
}

static void *render_frames(void *index)
{
	long id = index_of(index);

	for (uint32_t frame = 0; frame < 100000; frame++) {
		if (fixed)
			shade(id * PIXELS / cpus, (id + 1) * PIXELS / cpus, 1, frame);
		else
			shade(id, PIXELS, cpus, frame);
	}
	return NULL;
}

static void run(void)
{
	team_run(cpus, render_frames);
}
