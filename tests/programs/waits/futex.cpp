// Waits that reach the kernel through syscall() or sched_yield().
#include "tests/programs/waits/scenario.h"

#include "lib/contract/newer_kernels.h"

#include <atomic>
#include <csignal>
#include <future>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define HAS_CXX20_WAITS (_GLIBCXX_RELEASE >= 11)
#if HAS_CXX20_WAITS
#include <barrier>
#include <latch>
#include <semaphore>
#endif

template <typename End, typename Wait> UNSEEN long beside(End end, Wait wait)
{
	long result = 0;
	std::thread other([&] {
		delay_the_other();
		result = 2;
		end();
	});

	meet_the_culprit();
	wait();

	long seen = result;

	other.join();
	return seen;
}

static long future()
{
	std::promise<void> promise;

	return beside([&] { promise.set_value(); }, [&] { promise.get_future().get(); });
}

#if HAS_CXX20_WAITS
static long latch()
{
	std::latch gate(1);

	return beside([&] { gate.count_down(); }, [&] { gate.wait(); });
}

static long barrier()
{
	std::barrier<> gate(2);

	return beside([&] { gate.arrive_and_wait(); }, [&] { gate.arrive_and_wait(); });
}

static long semaphore()
{
	std::counting_semaphore<> permits(0);

	return beside([&] { permits.release(); }, [&] { permits.acquire(); });
}

static long atomic()
{
	std::atomic<int> word{0};

	return beside(
		[&] {
			word = 1;
			word.notify_one();
		},
		[&] { word.wait(0); });
}
#endif

static long polling()
{
	std::atomic<bool> done{false};

	return beside([&] { done = true; },
		      [&] {
			      while (!done)
				      std::this_thread::yield();
		      });
}

static long yields_between_work()
{
	for (int i = 0; i < 100; i++) {
		culprit(DELAY_S / 100);
		std::this_thread::yield();
	}
	return 2;
}

static long work_after_polling()
{
	for (int i = 0; i < 100; i++)
		std::this_thread::yield();
	culprit(DELAY_S);
	return 2;
}

// Returns how many calls behaved as they do without a wrapper.
static long results()
{
	const timespec short_time = {0, 1000};
	int word = 0;
	long right =
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, nullptr) == -1 && errno == EAGAIN;

	right += syscall(SYS_futex, &word, FUTEX_WAIT, 0, &short_time) == -1 && errno == ETIMEDOUT;
	right += syscall(SYS_futex, nullptr, FUTEX_WAIT, 0, nullptr) == -1 && errno == EFAULT;
	right += syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, &short_time, nullptr, 0) == -1 &&
		 errno == EINVAL;
	right += syscall(SYS_clone3, nullptr, 0) == -1;
	errno = EDOM;
	right += syscall(SYS_getpid) == getpid() && errno == EDOM;
	return right;
}

static long raw_fork()
{
	static pthread_mutex_t shared_code = PTHREAD_MUTEX_INITIALIZER;
	long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	int status = 0;

	for (int i = 0; i < 100000; i++) {
		pthread_mutex_lock(&shared_code);
		pthread_mutex_unlock(&shared_code);
	}
	if (child == 0)
		_exit(2);
	wait(&status);
	return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	static const scenario scenarios[] = {
		SCENARIO(future),
#if HAS_CXX20_WAITS
		SCENARIO(latch),
		SCENARIO(barrier),
		SCENARIO(semaphore),
		SCENARIO(atomic),
#endif
		SCENARIO(polling),
		SCENARIO(yields_between_work),
		SCENARIO(work_after_polling),
		SCENARIO(results),
		SCENARIO(raw_fork),
		{nullptr, nullptr},
	};

	return run_scenario(scenarios, argc, argv);
}
