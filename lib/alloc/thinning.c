#include "lib/alloc/thinning.h"

#include <stdlib.h>

#define DEFAULT_DIVISOR 64
#define MAX_DIVISOR 1000000
/* These are too few to estimate, yet may be most of the bytes, so each is reported. */
#define LARGE_BYTES (64U << 10)

/* 0 until the environment can be read. */
static uint32_t divisor;
static __thread uint64_t random_state;
__thread uint32_t allocations_noted;

static __attribute__((constructor)) void read_divisor(void)
{
	KEEP_ERRNO;
	const char *text = getenv("QPROF_ALLOC_DIVISOR");
	char *end = NULL;
	long number = text && *text ? strtol(text, &end, 10) : DEFAULT_DIVISOR;

	if ((end && *end) || number < 1 || number > MAX_DIVISOR) {
		static const char complaint[] =
			"qprof: QPROF_ALLOC_DIVISOR is not a number from 1 to "
			"1000000, so the default is used\n";

		raw_syscall6(SYS_write, 2, (long)complaint, sizeof(complaint) - 1, 0, 0, 0);
		number = DEFAULT_DIVISOR;
	}
	STORE(divisor, number);
}

/* At random, since every nth call could always be the same one of a loop's. */
static bool is_chosen(uint32_t one_in)
{
	if (unlikely(!random_state))
		random_state = hash_step((uint64_t)&random_state, now_ns());
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return ((random_state >> 32) * one_in) >> 32 == 0;
}

void allocation_note(size_t bytes, const struct caller *caller)
{
	uint32_t weight = LOAD(divisor);

	allocations_noted++;
	if (unlikely(!weight))
		return;
	if (bytes >= LARGE_BYTES)
		qprof_report_allocations(1, bytes, caller);
	else if (is_chosen(weight))
		qprof_report_allocations(weight, (uint64_t)bytes * weight, caller);
}
