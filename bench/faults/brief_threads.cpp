/* Each frame starts threads for its slices. Fixed: they are started once, for all the frames. */
#include "bench/faults/fault.h"

#include <thread>
#include <vector>

static void filter_slices(int frames)
{
	for (; frames > 0; frames--)
		COMPUTE(40);
}

NOT_INLINED static void filter_frames(int frames)
{
	std::vector<std::jthread> threads;

	threads.reserve(cpus);
	for (int i = 0; i < cpus; i++)
		threads.emplace_back(filter_slices, frames);
}

static void run()
{
	const int frames = 6000;

	for (int done = 0; done < frames; done += fixed ? frames : 1)
		filter_frames(fixed ? frames : 1);
}
