/* Usage: calls CALLS one|many. Calls one tiny function, or 1,000 different ones in turn. */
#include "bench/support.h"

/* THOUSAND(F) expands F(000) to F(999). */
/* clang-format off */
#define TEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8) F(p##9)
#define HUNDRED(F, p) TEN(F, p##0) TEN(F, p##1) TEN(F, p##2) TEN(F, p##3) TEN(F, p##4) \
	TEN(F, p##5) TEN(F, p##6) TEN(F, p##7) TEN(F, p##8) TEN(F, p##9)
#define THOUSAND(F) HUNDRED(F, 0) HUNDRED(F, 1) HUNDRED(F, 2) HUNDRED(F, 3) HUNDRED(F, 4) \
	HUNDRED(F, 5) HUNDRED(F, 6) HUNDRED(F, 7) HUNDRED(F, 8) HUNDRED(F, 9)
/* clang-format on */

#define DEFINE_CALLEE(digits)                                                                      \
	NOT_INLINED static long callee_##digits(long sum)                                          \
	{                                                                                          \
		KEEP();                                                                            \
		return sum + 1##digits;                                                            \
	}
#define CALL_CALLEE(digits) sum = callee_##digits(sum);

THOUSAND(DEFINE_CALLEE)

/* NOLINTNEXTLINE(readability-function-size): the thousand calls are the point. */
int main(int argc, char **argv)
{
	long calls = number_argument(argc, argv, 1);
	bool many = has_argument(argc, argv, "many");
	long sum = 0;
	double start_s = now_s();

	if (many) {
		for (long round = 0; round < calls / 1000; round++) {
			THOUSAND(CALL_CALLEE)
		}
	} else {
		for (long i = 0; i < calls; i++)
			sum = callee_000(sum);
	}
	report("sum", (double)sum);
	return report_elapsed(start_s);
}
