/* Access to the binaries that tests/programs/symbols/fixtures.mk builds. */
#ifndef QPROF_TESTS_SYMBOL_FIXTURES_H
#define QPROF_TESTS_SYMBOL_FIXTURES_H

#include "dedicated/symbols/address_range.h"
#include "dedicated/symbols/binary.h"

/* Valid until the next call. */
const char *fixture_path(const char *name);
struct binary *fixture_open(const char *name);

/* Where the symbol is, as nm tells it; `name` is a shell pattern. Ends the test if there is none.
 */
struct address_range fixture_symbol(const char *fixture, const char *name);

/* The line of a fixture's source that has "mark: `mark`". */
int fixture_line(const char *source, const char *mark);

/* Unlike CUnit's own assertion, it prints both strings. */
#define ASSERT_TEXT(actual, expected) assert_text(actual, expected, __FILE__, __LINE__)
void assert_text(const char *actual, const char *expected, const char *file, int line);

#endif
