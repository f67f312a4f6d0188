// Tasks whose data is built by a copy constructor, and exceptions that stay inside a body.
#include <cstdio>

// Valid only where it was constructed.
struct Anchored {
	const Anchored *self = this;
	long value = 5;

	Anchored() = default;
	Anchored(const Anchored &other) : value(other.self == &other ? other.value : 0)
	{
	}
};

struct Solver {
	long letters = 0;

	void solve()
	{
#pragma omp parallel
#pragma omp single
		for (int i = 0; i < 100; i++) {
			Anchored copy;

#pragma omp task firstprivate(copy)
			try {
				throw Anchored(copy);
			} catch (const Anchored &thrown) {
#pragma omp critical(letters)
				letters += thrown.value;
			}
		}
	}
};

int main()
{
	Solver solver;

	solver.solve();
	std::printf("%ld\n", solver.letters);
}
