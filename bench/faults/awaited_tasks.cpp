/* Each task is waited for as soon as it is started. Fixed: one for each CPU is under way. */
#include "bench/faults/fault.h"

#include <deque>
#include <future>

static void verify_archive()
{
	COMPUTE(20000);
}

static NOT_INLINED void verify_all()
{
	std::deque<std::future<void>> under_way;

	for (int i = 0; i < 16 * cpus; i++) {
		under_way.push_back(std::async(std::launch::async, verify_archive));
		if (!fixed || under_way.size() == static_cast<size_t>(cpus))
			under_way.pop_front();
	}
}

static void run()
{
	verify_all();
}
