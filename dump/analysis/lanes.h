/* One figure for each of several scenarios, so that a single pass over the snapshots does them all.
 */
#ifndef QPROF_DUMP_LANES_H
#define QPROF_DUMP_LANES_H

#define LANE_COUNT 8

#define FOR_EACH_LANE(lane)                                                                        \
	_Pragma("GCC unroll 8") for (int lane = 0; (lane) < LANE_COUNT; (lane)++)

struct lanes {
	double of[LANE_COUNT];
};

static inline struct lanes lanes_all(double value)
{
	struct lanes lanes;

	FOR_EACH_LANE (lane)
		lanes.of[lane] = value;
	return lanes;
}

static inline void lanes_raise(struct lanes *restrict lanes, const struct lanes *restrict floor)
{
	FOR_EACH_LANE (lane)
		lanes->of[lane] =
			lanes->of[lane] > floor->of[lane] ? lanes->of[lane] : floor->of[lane];
}

static inline void lanes_lower(struct lanes *restrict lanes, const struct lanes *restrict ceiling)
{
	FOR_EACH_LANE (lane)
		lanes->of[lane] =
			lanes->of[lane] < ceiling->of[lane] ? lanes->of[lane] : ceiling->of[lane];
}

static inline void lanes_add(struct lanes *restrict lanes, const struct lanes *restrict term,
			     double scale)
{
	FOR_EACH_LANE (lane)
		lanes->of[lane] += term->of[lane] * scale;
}

static inline void lanes_multiply(struct lanes *restrict lanes,
				  const struct lanes *restrict factors)
{
	FOR_EACH_LANE (lane)
		lanes->of[lane] *= factors->of[lane];
}

#endif
