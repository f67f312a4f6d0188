#include "lib/common/intern.h"
#include "tests/unit/suite.h"

#include <string.h>

static void an_empty_table_finds_nothing(void)
{
	struct intern table = {0};

	CU_ASSERT_EQUAL(intern_find(&table, "a", 1), -1);
	CU_ASSERT_EQUAL(intern_find(&table, NULL, 0), -1);
}

static void equal_keys_share_an_id(void)
{
	struct intern table = {0};
	bool added = false;

	CU_ASSERT_EQUAL(intern_add(&table, "lock", 4, &added), 0);
	CU_ASSERT_TRUE(added);
	CU_ASSERT_EQUAL(intern_add(&table, "look", 4, &added), 1);
	CU_ASSERT_EQUAL(intern_add(&table, "locks", 4, &added), 0);
	CU_ASSERT_FALSE(added);
	CU_ASSERT_EQUAL(table.count, 2);
	intern_clear(&table);
}

/* Records are padded with zeros, which must not make these keys equal. */
static void keys_of_zeros_differ_by_length(void)
{
	static const char zeros[20];
	struct intern table = {0};

	for (size_t bytes = 0; bytes <= sizeof(zeros); bytes++)
		CU_ASSERT_EQUAL(intern_add(&table, zeros, bytes, NULL), (int32_t)bytes);
	for (size_t bytes = 0; bytes <= sizeof(zeros); bytes++)
		CU_ASSERT_EQUAL(intern_key_bytes(&table, intern_find(&table, zeros, bytes)), bytes);
	intern_clear(&table);
}

static void strings_keep_their_terminator(void)
{
	struct intern table = {0};
	int32_t id = intern_string(&table, "8 bytes!");

	intern_string(&table, "next");
	CU_ASSERT_STRING_EQUAL(intern_key(&table, id), "8 bytes!");
	CU_ASSERT_EQUAL(intern_key_bytes(&table, id), 9);
	intern_clear(&table);
}

static void odd_sized_values_are_zeroed_aligned_and_apart_from_keys(void)
{
	struct intern table = INTERN_WITH(char[11]);
	static const char zeros[11];

	intern_string(&table, "odd");

	char *value = intern_entry(&table, "key", 4);

	CU_ASSERT_EQUAL((uintptr_t)value % 8, 0);
	CU_ASSERT_EQUAL(memcmp(value, zeros, sizeof(zeros)), 0);
	memset(value, 'x', sizeof(zeros));
	CU_ASSERT_STRING_EQUAL(intern_key(&table, 1), "key");
	intern_clear(&table);
}

/* With this many keys, some share all 32 bits of their hash. */
static void growth_keeps_every_id_and_value(void)
{
	const int32_t count = 300000;
	struct intern table = INTERN_WITH(int64_t);
	int32_t wrong = 0;

	for (int32_t id = 0; id < count; id++)
		*(int64_t *)intern_entry(&table, &(int64_t){(int64_t)id * 4096}, 8) = -id;
	for (int32_t id = 0; id < count; id++) {
		int64_t key = (int64_t)id * 4096;

		wrong += intern_find(&table, &key, 8) != id;
		wrong += *(int64_t *)intern_value(&table, id) != -id;
		wrong += intern_find(&table, &(int64_t){key + 1}, 8) != -1;
	}
	CU_ASSERT_EQUAL(wrong, 0);
	intern_clear(&table);
}

static void a_cleared_table_can_be_used_again(void)
{
	struct intern table = INTERN_WITH(int);

	*(int *)intern_entry(&table, "a", 1) = 7;
	intern_clear(&table);
	CU_ASSERT_EQUAL(intern_find(&table, "a", 1), -1);
	CU_ASSERT_EQUAL(table.value_bytes, sizeof(int));
	CU_ASSERT_EQUAL(*(int *)intern_entry(&table, "a", 1), 0);
	intern_clear(&table);
}

RUN_SUITE("intern", TEST(an_empty_table_finds_nothing), TEST(equal_keys_share_an_id),
	  TEST(keys_of_zeros_differ_by_length), TEST(strings_keep_their_terminator),
	  TEST(odd_sized_values_are_zeroed_aligned_and_apart_from_keys),
	  TEST(growth_keeps_every_id_and_value), TEST(a_cleared_table_can_be_used_again))
