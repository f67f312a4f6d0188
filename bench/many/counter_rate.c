/* Reports the rate of the time-stamp counter, which the emulator hands to the guest unchanged. */
#include "bench/support.h"

int main(void)
{
	double start_s = now_s();
	uint64_t start_ticks = __builtin_ia32_rdtsc();

	while (now_s() < start_s + 0.2)
		continue;
	report("khz", (double)(__builtin_ia32_rdtsc() - start_ticks) / (now_s() - start_s) / 1000);
	return EXIT_SUCCESS;
}
