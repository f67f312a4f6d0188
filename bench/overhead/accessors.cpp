/*
 * Usage: accessors STEPS. Particles on springs, written with small accessors over std::vector. As
 * in most C++, the compiler inlines nearly every call. It leaves one for each particle and step.
 */
#include "bench/support.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace
{

constexpr size_t PARTICLES = 2000;
constexpr size_t NEIGHBOURS = 6;

class Point
{
      public:
	Point(double x, double y) : x_(x), y_(y)
	{
	}
	double x() const
	{
		return x_;
	}
	double y() const
	{
		return y_;
	}
	Point operator+(const Point &other) const
	{
		return {x() + other.x(), y() + other.y()};
	}
	Point operator-(const Point &other) const
	{
		return {x() - other.x(), y() - other.y()};
	}
	Point operator*(double factor) const
	{
		return {x() * factor, y() * factor};
	}
	double length() const
	{
		return std::sqrt(x() * x() + y() * y());
	}

      private:
	double x_, y_;
};

class Mesh
{
      public:
	Mesh()
	{
		uint64_t random = 1;

		for (size_t i = 0; i < PARTICLES; i++) {
			positions_.emplace_back(next_random(&random) % 1000, i);
			links_.emplace_back();
			for (size_t k = 0; k < NEIGHBOURS; k++)
				links_.back().push_back(next_random(&random) % PARTICLES);
		}
	}
	size_t size() const
	{
		return positions_.size();
	}
	Point &position(size_t particle)
	{
		return positions_[particle];
	}
	const std::vector<size_t> &links(size_t particle) const
	{
		return links_[particle];
	}

      private:
	std::vector<Point> positions_;
	std::vector<std::vector<size_t>> links_;
};

NOT_INLINED Point force_on(Mesh &mesh, size_t particle)
{
	Point force(0, 0);

	for (size_t other : mesh.links(particle)) {
		Point spring = mesh.position(other) - mesh.position(particle);

		force = force + spring * (1 - 500 / std::max(spring.length(), 1.0));
	}
	return force;
}

} // namespace

int main(int argc, char **argv)
{
	long steps = number_argument(argc, argv, 1);
	Mesh mesh;
	double start_s = now_s();

	for (long step = 0; step < steps; step++)
		for (size_t i = 0; i < mesh.size(); i++)
			mesh.position(i) = mesh.position(i) + force_on(mesh, i) * 0.001;
	report("x", mesh.position(0).x());
	return report_elapsed(start_s);
}
