#include "lib/runtime/clock.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* With these, an extrapolation is off by 10 ns at most. */
#define CALIBRATION_NS (10 * NS_PER_MS)
#define EXTRAPOLATION_NS (100 * NS_PER_US)
#define LONGEST_READING_TICKS 2000

uint64_t clock_scale;

static bool counter_is_steady(void)
{
	const unsigned power_management_leaf = 0x80000007;
	const unsigned invariant_counter = 1U << 8;
	unsigned a, b, c, features;

	return __get_cpuid(power_management_leaf, &a, &b, &c, &features) &&
	       features & invariant_counter;
}

static void calibrate(struct thread_clock *clock, uint64_t ticks, uint64_t time_ns)
{
	uint64_t passed_ns = time_ns - clock->first_ns;
	uint64_t unknown = 0;

	if (!clock->first_ns || passed_ns >= NS_PER_S || ticks <= clock->first_ticks) {
		clock->first_ns = time_ns;
		clock->first_ticks = ticks;
	} else if (passed_ns >= CALIBRATION_NS) {
		uint64_t scale = (passed_ns << CLOCK_SCALE_BITS) / (ticks - clock->first_ticks);

		clock->is_unsteady = !counter_is_steady();
		/* Relaxed: it is set once, and each thread fits its own offset to it. */
		if (!clock->is_unsteady)
			__atomic_compare_exchange_n(&clock_scale, &unknown, scale, false,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	}
}

uint64_t clock_set(struct thread *self)
{
	struct thread_clock *clock = &self->clock;
	uint64_t ticks_before = __builtin_ia32_rdtsc();
	uint64_t time_ns = now_ns();
	uint64_t reading_ticks = __builtin_ia32_rdtsc() - ticks_before;
	uint64_t ticks = ticks_before + reading_ticks / 2;

	/* An interrupted reading pairs the two clocks badly. */
	if (reading_ticks < LONGEST_READING_TICKS && LOAD(clock_scale)) {
		clock->offset_ns = time_ns - clock_scaled(ticks);
		clock->until_ns = time_ns + EXTRAPOLATION_NS;
	} else if (reading_ticks < LONGEST_READING_TICKS && !clock->is_unsteady) {
		calibrate(clock, ticks, time_ns);
	}
	if (time_ns > clock->last_ns)
		clock->last_ns = time_ns;
	return clock->last_ns;
}
#endif
