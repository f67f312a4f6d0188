/* A std::mutex inside a heap object that all threads share. Fixed: each has its own object. */
#include "bench/faults/fault.h"

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

class Cache
{
      public:
	void insert()
	{
		std::lock_guard<std::mutex> guard(mutex);
		evict();
	}

      private:
	void evict()
	{
		COMPUTE(400);
	}

	std::mutex mutex;
};

static void fill(const std::shared_ptr<Cache> &cache)
{
	for (int i = 0; i < 700; i++) {
		COMPUTE(150);
		cache->insert();
	}
}

static void run(void)
{
	auto shared = std::make_shared<Cache>();
	std::vector<std::jthread> threads;

	threads.reserve(cpus);
	for (int i = 0; i < cpus; i++)
		threads.emplace_back(fill, fixed ? std::make_shared<Cache>() : shared);
}
