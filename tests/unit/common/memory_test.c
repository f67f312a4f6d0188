#include "lib/common/memory.h"
#include "tests/unit/suite.h"

#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

/* The sanitizer would otherwise end the program at the impossible allocation below. */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1";
}

static void empty_allocations_succeed(void)
{
	char *items = xcalloc(0, 8);

	CU_ASSERT_EQUAL(items[0], 0);
	free(xreallocarray(items, 0, 0));
}

static void an_overflowing_size_ends_the_program_with_a_message(void)
{
	char message[200] = "";
	int ends[2];
	int status = 0;

	CU_ASSERT_FATAL(pipe(ends) == 0);
	fflush(stdout);
	if (fork() == 0) {
		dup2(ends[1], STDERR_FILENO);
		free(xreallocarray(NULL, SIZE_MAX / 2, 4));
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	wait(&status);
	CU_ASSERT(read(ends[0], message, sizeof(message) - 1) > 0);
	CU_ASSERT_PTR_NOT_NULL(strstr(message, "out of memory"));
	CU_ASSERT(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE);
	close(ends[0]);
}

static void text_is_formatted_and_copied(void)
{
	char *text = xasprintf("%s:%d", "cache.c", 14);
	char *copy = xstrdup(text);

	free(text);
	CU_ASSERT_STRING_EQUAL(copy, "cache.c:14");
	free(copy);
}

/* The pushed value is read from the storage that the push may move. */
static void a_vector_can_push_its_own_items(void)
{
	VECTOR(size_t) numbers = {0};
	size_t wrong = 0;

	VECTOR_PUSH(&numbers, 0);
	while (numbers.count < 10000)
		VECTOR_PUSH(&numbers, numbers.items[numbers.count - 1] + 1);
	for (size_t i = 0; i < numbers.count; i++)
		wrong += numbers.items[i] != i;
	CU_ASSERT_EQUAL(wrong, 0);
	CU_ASSERT(numbers.capacity >= numbers.count);
	free(numbers.items);
}

static void reserving_within_capacity_moves_nothing(void)
{
	size_t capacity = 0;
	int *items = vector_reserve(NULL, &capacity, 100, sizeof(int));

	CU_ASSERT(capacity >= 100);
	CU_ASSERT_PTR_EQUAL(vector_reserve(items, &capacity, capacity, sizeof(int)), items);
	free(items);
}

RUN_SUITE("memory", TEST(empty_allocations_succeed),
	  TEST(an_overflowing_size_ends_the_program_with_a_message),
	  TEST(text_is_formatted_and_copied), TEST(a_vector_can_push_its_own_items),
	  TEST(reserving_within_capacity_moves_nothing))
