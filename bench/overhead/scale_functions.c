/* A thousand functions for scale.c, which can be linked with any number of copies. */
#include "bench/support.h"

void visit(void);

#define ONE(digits)                                                                                \
	static void function_##digits(void)                                                        \
	{                                                                                          \
		visit();                                                                           \
		KEEP();                                                                            \
	}                                                                                          \
	static void (*const listed_##digits)(void) __attribute__((section("functions"), used)) =   \
		function_##digits;

/* clang-format off */
#define TEN(d) ONE(d##0) ONE(d##1) ONE(d##2) ONE(d##3) ONE(d##4) \
	ONE(d##5) ONE(d##6) ONE(d##7) ONE(d##8) ONE(d##9)
#define HUNDRED(d) TEN(d##0) TEN(d##1) TEN(d##2) TEN(d##3) TEN(d##4) \
	TEN(d##5) TEN(d##6) TEN(d##7) TEN(d##8) TEN(d##9)

HUNDRED(0) HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4)
HUNDRED(5) HUNDRED(6) HUNDRED(7) HUNDRED(8) HUNDRED(9)
