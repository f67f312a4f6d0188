// Tasks whose data is built by a copy constructor, and exceptions that stay inside a body.
#include <cstdio>
#include <stdexcept>
#include <string>

struct Solver {
	long letters = 0;

	void solve(const std::string &word)
	{
#pragma omp parallel
#pragma omp single
		for (int i = 0; i < 100; i++) {
			std::string copy = word + std::to_string(i % 10);

#pragma omp task firstprivate(copy)
			try {
				throw std::runtime_error(copy);
			} catch (const std::exception &error) {
#pragma omp critical(letters)
				letters += static_cast<long>(std::string(error.what()).size());
			}
		}
	}
};

int main()
{
	Solver solver;

	solver.solve("task");
	std::printf("%ld\n", solver.letters);
}
