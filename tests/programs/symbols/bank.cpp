// Never run: the symbol tests read what compilers make of it.
#include <array>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace bank
{
struct Guarded {
	long version;
	std::mutex mutex;
};

struct Account : Guarded {
	long balance;
	void deposit(long amount);
	void deposit(const std::string &cheque);
};

std::array<Account, 8> accounts;
std::mutex audit;

__attribute__((noinline)) void Account::deposit(long amount)
{
	std::lock_guard<std::mutex> guard(mutex);
	balance += amount;
}

__attribute__((noinline)) void Account::deposit(const std::string &cheque)
{
	std::puts(cheque.c_str());
}

template <typename T> __attribute__((noinline)) int total(const T &items)
{
	return std::printf("%zu", items.size());
}

namespace
{
struct Clerk {
	static void count(int notes)
	{
		static std::mutex till;
		std::lock_guard<std::mutex> guard(till);
		std::printf("%d", notes);
	}
};
} // namespace

void settle(int days)
{
	auto report = [](int day) { std::printf("day %d", day); };
#pragma omp parallel for // mark: settle
	for (int day = 0; day < days; day++)
		report(day);
}
} // namespace bank

int main(int argc, char **argv)
{
	std::thread teller([argc] { // mark: lambda
		bank::accounts[argc].deposit(argc);
		bank::Clerk::count(argc);
	});

	bank::accounts[0].deposit(argv[0]);
	bank::settle(argc);
	teller.join();
	return bank::total(std::vector<std::string>(argc));
}
