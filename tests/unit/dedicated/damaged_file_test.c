#include "dedicated/symbols/unwind_table.h"
#include "tests/unit/dedicated/symbol_fixtures.h"
#include "tests/unit/suite.h"

#include <sys/mman.h>
#include <unistd.h>

#define ROUNDS 100

static void expect_refusal(const char *path, const char *build_id, const char *problem,
			   const char *name)
{
	struct binary *binary = binary_open(path, build_id);

	CU_ASSERT(binary_problem(binary) && strstr(binary_problem(binary), problem));
	CU_ASSERT(!binary_has_symbols(binary) && !binary_has_lines(binary));
	ASSERT_TEXT(binary_function(binary, 0x1234)->name, name);
	binary_close(binary);
}

static void unusable_files_give_offsets_and_the_reason(void)
{
	expect_refusal(fixture_path("missing"), "", "No such file", "missing+0x1234");
	expect_refusal(fixture_path("gcc-O2"), "00ff", "build id", "gcc-O2+0x1234");
	expect_refusal("Makefile", "", "not an ELF file", "Makefile+0x1234");
	expect_refusal("tests", "", "directory", "tests+0x1234");
}

static void read_everything(const char *path, const struct elf_file *intact)
{
	struct binary *binary = binary_open(path, "");
	struct unwind_table *table = unwind_table_open(path, "");

	for (size_t i = 0; i < intact->segments.count; i++) {
		struct address_range range = intact->segments.items[i].range;

		/* Zeroed variables lie beyond the last segment's bytes. */
		for (uint64_t address = range.start; address < range.end + 1024; address += 24) {
			struct source_frame frames[8];
			struct source_variable variable;

			CU_ASSERT(binary_frames(binary, address, frames, 8) > 0 &&
				  frames->function->name);
			binary_variable(binary, address, 0, &variable);
			unwind_table_rule(table, address);
			unwind_table_layout(table, address, address);
		}
	}
	unwind_table_close(table);
	binary_close(binary);
}

static void damage_and_read(const struct elf_file *intact, unsigned seed)
{
	size_t bytes = 0;
	const char *contents = elf_rawfile(intact->elf, &bytes);
	int fd = memfd_create("damaged", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);

	if (seed % 16 == 0)
		bytes = 1 + rand_r(&seed) % bytes;
	CU_ASSERT_EQUAL(write(fd, contents, bytes), (ssize_t)bytes);
	for (int flips = 1 + rand_r(&seed) % 100; flips > 0; flips--) {
		uint8_t byte = rand_r(&seed);

		CU_ASSERT_EQUAL(pwrite(fd, &byte, 1, rand_r(&seed) % bytes), 1);
	}
	read_everything(path, intact);
	free(path);
	close(fd);
}

static void damaged_files_are_survived(void)
{
	static const char *const builds[] = {"gcc-O2", "clang-O2", "g++-O2", "stripped.so"};

	for (size_t i = 0; i < ARRAY_LENGTH(builds); i++) {
		struct elf_file intact;

		CU_ASSERT_FATAL(elf_file_open(&intact, fixture_path(builds[i]), ""));
		for (unsigned seed = 0; seed < ROUNDS; seed++)
			damage_and_read(&intact, seed);
		elf_file_close(&intact);
	}
}

static void a_file_cut_short_after_opening_is_let_go(void)
{
	uint64_t address = fixture_symbol("gcc-O2", "outer").start;
	int fd = memfd_create("overwritten", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	struct elf_file intact;
	size_t bytes = 0;

	elf_file_open(&intact, fixture_path("gcc-O2"), "");
	const char *contents = elf_rawfile(intact.elf, &bytes);

	CU_ASSERT_EQUAL(write(fd, contents, bytes), (ssize_t)bytes);
	struct binary *binary = binary_open(path, "");

	CU_ASSERT_EQUAL(futimens(fd, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}), 0);
	const struct source_function *before = binary_function(binary, address);

	CU_ASSERT_EQUAL(ftruncate(fd, 0), 0);
	usleep(1000);
	CU_ASSERT(strstr(binary_function(binary, address + 1)->name, "+0x") &&
		  binary_problem(binary));
	ASSERT_TEXT(before->name, "outer");
	binary_close(binary);
	elf_file_close(&intact);
	free(path);
	close(fd);
}

RUN_SUITE("damaged_file", TEST(a_file_cut_short_after_opening_is_let_go),
	  TEST(unusable_files_give_offsets_and_the_reason), TEST(damaged_files_are_survived))
