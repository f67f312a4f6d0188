// Exceptions that unwind through locks, call_once and futures, and a thread that is cancelled.
#include "bench/support.h"

#include <future>
#include <mutex>
#include <stdexcept>
#include <unistd.h>
#include <vector>

static std::mutex lock;
static long caught;

static void fail_often()
{
	for (int i = 0; i < 12000; i++) {
		try {
			std::lock_guard held(lock);
			throw std::runtime_error("under the lock");
		} catch (const std::runtime_error &) {
			std::lock_guard held(lock);
			caught++;
		}
	}
	std::once_flag once;
	std::call_once(once, [] { throw std::logic_error("through call_once"); });
}

static void *hold_until_cancelled(void *)
{
	std::lock_guard held(lock);

	for (;;)
		pause();
}

int main()
{
	std::vector<std::future<void>> futures(4);

	for (auto &future : futures)
		future = std::async(std::launch::async, fail_often);
	for (auto &future : futures) {
		try {
			future.get();
		} catch (const std::logic_error &error) {
			puts(error.what());
		}
	}

	struct team holder = team_start(1, hold_until_cancelled);

	pthread_cancel(holder.threads[0]);
	team_join(holder);

	std::lock_guard held(lock);
	printf("%ld\n", caught);
}
