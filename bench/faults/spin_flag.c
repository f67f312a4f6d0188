/*
 * Threads watch a number, with no pause, until the first has prepared the next frame. Fixed: they
 * take over some of that work.
 */
#include "bench/faults/fault.h"

#define FRAMES 800

static int frames_ready;

static NOT_INLINED void decode_frame(void)
{
	COMPUTE(fixed ? 300 + 600 / cpus : 900);
}

static NOT_INLINED void show_frame(void)
{
	COMPUTE(fixed ? 300 + 600 / cpus : 300);
}

static void *show_frames(void *unused)
{
	for (int frame = 0; frame < FRAMES; frame++) {
		while (__atomic_load_n(&frames_ready, __ATOMIC_ACQUIRE) <= frame)
			continue;
		show_frame();
	}
	return unused;
}

static void run(void)
{
	struct team team = team_start(cpus - 1, show_frames);

	for (int frame = 1; frame <= FRAMES; frame++) {
		decode_frame();
		__atomic_store_n(&frames_ready, frame, __ATOMIC_RELEASE);
	}
	team_join(team);
}
