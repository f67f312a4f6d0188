// Allocates known amounts from known functions. Also a plug-in, for a host with no C++ library.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

#define ROUNDS 20000

struct alignas(256) Wide {
	char bytes[256];
};

static void *volatile kept;

// 4 calls and 400 bytes a round.
static __attribute__((noinline)) void with_malloc()
{
	void *aligned = nullptr;

	kept = malloc(100);
	kept = realloc(kept, 136);
	free(kept);
	kept = calloc(10, 10);
	free(kept);
	kept = posix_memalign(&aligned, 64, 64) == 0 ? aligned : nullptr;
	free(kept);
}

// 3 calls and 364 bytes a round.
static __attribute__((noinline)) bool with_new()
{
	auto *number = new long;
	auto *letters = new (std::nothrow) char[100];
	auto *wide = new Wide;

	kept = wide;

	bool is_aligned = reinterpret_cast<uintptr_t>(kept) % alignof(Wide) == 0;

	kept = number;
	kept = letters;
	kept = nullptr;
	delete number;
	delete[] letters;
	delete wide;
	return is_aligned;
}

static __attribute__((noinline)) void one_large()
{
	kept = malloc(1 << 20);
	free(kept);
	kept = nullptr;
}

extern "C" long plugin_run()
{
	static volatile size_t too_much = SIZE_MAX / 4;
	bool all_aligned = true;

	for (int round = 0; round < ROUNDS; round++) {
		with_malloc();
		all_aligned &= with_new();
	}
	one_large();
	try {
		kept = operator new(too_much);
	} catch (const std::bad_alloc &) {
		return 1 + all_aligned;
	}
	return 0;
}

int main()
{
	std::printf("%ld\n", plugin_run());
}
