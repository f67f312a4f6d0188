/* Tiny hot functions whose names are parts of the names of functions that matter. */
#include <cstdio>
#include <ctime>
#include <vector>

struct Point {
	double coordinates[2];

	double x() const
	{
		return coordinates[0];
	}
	double operator[](int axis) const
	{
		return coordinates[axis];
	}
};

template <typename Item> struct Row {
	std::vector<Item> items;

	const Item &at(size_t index) const
	{
		return items[index];
	}
};

static double mix(double first, double second)
{
	return first + second;
}

struct Solver {
	Row<Point> row = {std::vector<Point>(1000, {{1, 2}})};

	double xor_and_mix() const
	{
		double sum = 0;

		for (size_t i = 0; i < 1000; i++)
			sum += mix(row.at(i).x(), row.at(i)[1]);
		return sum;
	}
	double relax_matrix() const
	{
		return xor_and_mix();
	}
};

int main()
{
	Solver solver;
	long rounds = 0;

	while (clock() < CLOCKS_PER_SEC * 6 / 10)
		rounds += solver.relax_matrix() > 0;
	printf("%ld\n", rounds);
	return 0;
}
