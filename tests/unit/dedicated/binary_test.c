#include "dedicated/symbols/elf_file.h"
#include "dedicated/symbols/generated_name.h"
#include "lib/common/memory.h"
#include "tests/unit/dedicated/symbol_fixtures.h"
#include "tests/unit/suite.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <unistd.h>

#define MOST_FRAMES 32

static const char *const c_builds[] = {
	"gcc-O0",    "gcc-O2",   "gcc-dwarf4", "gcc-lto",
	"gcc-split", "clang-O0", "clang-O2",   "library.so",
};

struct sighting {
	int functions; /* distinct ones */
	const struct source_function *function;
	struct source_frame frames[MOST_FRAMES]; /* the longest chain that starts with it */
	size_t depth;
};

/* Looks at every address of a section for functions called `name`. */
static struct sighting search(struct binary *binary, const char *fixture, const char *section,
			      const char *name)
{
	const struct source_function *seen[MOST_FRAMES] = {0};
	struct sighting sighting = {0};
	struct elf_file file;
	GElf_Shdr code;

	elf_file_open(&file, fixture_path(fixture), "");
	CU_ASSERT_PTR_NOT_NULL_FATAL(elf_file_section(&file, section, &code));
	elf_file_close(&file);
	for (uint64_t address = code.sh_addr; address < code.sh_addr + code.sh_size; address++) {
		struct source_frame frames[MOST_FRAMES];
		size_t depth = binary_frames(binary, address, frames, MOST_FRAMES);

		for (size_t i = 0; i < depth; i++) {
			int known = 0;

			if (strcmp(frames[i].function->name, name) != 0)
				continue;
			while (seen[known] && seen[known] != frames[i].function)
				known++;
			sighting.functions += !seen[known];
			sighting.function = seen[known] = frames[i].function;
			if (depth - i > sighting.depth) {
				sighting.depth = depth - i;
				memcpy(sighting.frames, frames + i,
				       sighting.depth * sizeof(*frames));
			}
		}
	}
	if (!sighting.functions)
		fprintf(stderr, "%s has no function %s\n", fixture, name);
	CU_ASSERT_FATAL(sighting.functions > 0);
	return sighting;
}

static void expect(struct binary *binary, const char *fixture, const char *name, int functions,
		   enum function_role role)
{
	struct sighting sighting = search(binary, fixture, ".text", name);

	CU_ASSERT_EQUAL(sighting.functions, functions);
	CU_ASSERT_EQUAL(sighting.function->role, role);
}

static void expect_at(struct binary *binary, const char *fixture, const char *prefix,
		      const char *source, const char *mark, enum function_role role)
{
	char *name = xasprintf("%s (%s:%d)", prefix, source, fixture_line(source, mark));

	expect(binary, fixture, name, 1, role);
	free(name);
}

static void a_function_is_one_pointer_and_namesakes_are_two(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(c_builds); i++) {
		struct binary *binary = fixture_open(c_builds[i]);

		CU_ASSERT(binary_has_symbols(binary) && binary_has_lines(binary));
		expect(binary, c_builds[i], "shared", 1, ROLE_PROGRAM);
		expect(binary, c_builds[i], "cloned", 1, ROLE_PROGRAM);
		expect(binary, c_builds[i], "twin", 2, ROLE_PROGRAM);
		binary_close(binary);
	}
}

static void an_entry_address_gives_the_function_of_the_inlined_frames(void)
{
	struct binary *binary = fixture_open("gcc-O2");
	uint64_t entry = fixture_symbol("gcc-O2", "shared").start;
	const struct source_function *function = binary_function(binary, entry);

	CU_ASSERT_PTR_EQUAL(search(binary, "gcc-O2", ".text", "shared").function, function);
	CU_ASSERT_EQUAL(function->address, entry);
	CU_ASSERT_EQUAL(search(binary, "gcc-O2", ".text", "middle").function->address, 0);
	binary_close(binary);
}

static void inlined_frames_have_the_lines_of_their_calls(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(c_builds); i++) {
		struct binary *binary = fixture_open(c_builds[i]);
		struct sighting found = search(binary, c_builds[i], ".text", "shared");

		CU_ASSERT_FATAL(found.depth == 3);
		ASSERT_TEXT(found.frames[1].function->name, "middle");
		ASSERT_TEXT(found.frames[2].function->name, "outer");
		CU_ASSERT_EQUAL(found.frames[1].line, fixture_line("shapes.c", "calls shared"));
		CU_ASSERT_EQUAL(found.frames[2].line, fixture_line("shapes.c", "calls middle"));
		CU_ASSERT(found.frames[1].inlined && !found.frames[2].inlined);
		CU_ASSERT(*found.frames[2].file == '/' && access(found.frames[2].file, R_OK) == 0);
		binary_close(binary);
	}
}

static void openmp_bodies_are_named_by_their_directives(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(c_builds); i++) {
		const char *build = c_builds[i];
		struct binary *binary = fixture_open(build);

		if (!strstr(build, "clang"))
			binary_mark_outlined(binary,
					     fixture_symbol(build, "solve._omp_fn.2*").start,
					     ROLE_OMP_TASK);
		expect_at(binary, build, "solve: omp parallel", "shapes.c", "loop",
			  ROLE_OMP_REGION);
		expect_at(binary, build, "solve: omp parallel", "shapes.c", "team",
			  ROLE_OMP_REGION);
		expect_at(binary, build, "solve: omp task", "shapes.c", "task", ROLE_OMP_TASK);
		binary_close(binary);
	}
}

static void cxx_names_are_readable(void)
{
	static const char *const builds[] = {"g++-O0", "g++-O2", "clang++-O2"};
	char *lambda = xasprintf("main::{lambda:%d}", fixture_line("bank.cpp", "lambda"));

	for (size_t i = 0; i < ARRAY_LENGTH(builds); i++) {
		const char *build = builds[i];
		struct binary *binary = fixture_open(build);

		expect(binary, build, "bank::Account::deposit", 2, ROLE_PROGRAM);
		expect(binary, build, "bank::Clerk::count", 1, ROLE_PROGRAM);
		expect(binary, build, "bank::total<std::vector<std::string>>", 1, ROLE_PROGRAM);
		expect(binary, build, lambda, 1, ROLE_PROGRAM);
		expect(binary, build, "std::mutex::lock", 1, ROLE_SYSTEM);
		expect_at(binary, build, "bank::settle: omp parallel", "bank.cpp", "settle",
			  ROLE_OMP_REGION);
		binary_close(binary);
	}
	free(lambda);
}

static void fortran_procedures_have_their_module(void)
{
	struct binary *binary = fixture_open("gfortran");

	expect(binary, "gfortran", "heat::relax", 1, ROLE_PROGRAM);
#if __GNUC__ != 8 /* which does not record the line of a directive */
	expect_at(binary, "gfortran", "heat::relax: omp parallel", "heat.f90", "relax",
		  ROLE_OMP_REGION);
	expect_at(binary, "gfortran", "plate: omp parallel", "heat.f90", "plate", ROLE_OMP_REGION);
#endif
	binary_close(binary);
}

static void symbols_alone_keep_functions_apart_and_clones_together(void)
{
	struct binary *binary = fixture_open("no-dwarf");

	CU_ASSERT(binary_has_symbols(binary) && !binary_has_lines(binary));
	expect(binary, "no-dwarf", "twin", 2, ROLE_PROGRAM);
	expect(binary, "no-dwarf", "cloned", 1, ROLE_PROGRAM);
	expect(binary, "no-dwarf", "solve: omp parallel", 3, ROLE_OMP_REGION);
	binary_mark_outlined(binary, fixture_symbol("gcc-O2", "solve._omp_fn.2").start,
			     ROLE_OMP_TASK);
	expect(binary, "no-dwarf", "solve: omp task", 1, ROLE_OMP_TASK);
	CU_ASSERT_EQUAL(search(binary, "no-dwarf", ".plt", "sleep@plt").functions, 1);
	binary_close(binary);
}

static void stripped_code_is_named_by_where_its_function_starts(void)
{
	struct binary *binary = fixture_open("stripped.so");
	struct address_range twin = fixture_symbol("library.so", "twin");
	struct address_range body = fixture_symbol("library.so", "solve._omp_fn.0");
	char *twin_name = xasprintf("stripped.so+0x%" PRIx64, twin.start);
	char *body_name = xasprintf("stripped.so+0x%" PRIx64 ": omp parallel", body.start);

	binary_mark_outlined(binary, body.start, ROLE_OMP_REGION);
	CU_ASSERT(!binary_has_symbols(binary));
	for (uint64_t address = twin.start; address < twin.end; address++)
		ASSERT_TEXT(binary_function(binary, address)->name, twin_name);
	ASSERT_TEXT(binary_function(binary, body.end - 1)->name, body_name);
	expect(binary, "stripped.so", "outer", 1, ROLE_PROGRAM);
	free(twin_name);
	free(body_name);
	binary_close(binary);
}

static void a_debug_link_is_followed(void)
{
	static const char *const builds[] = {"linked", "linked-by-checksum"};

	for (size_t i = 0; i < ARRAY_LENGTH(builds); i++) {
		struct binary *binary = fixture_open(builds[i]);

		CU_ASSERT(binary_has_symbols(binary));
		expect(binary, builds[i], "middle", 1, ROLE_PROGRAM);
		binary_close(binary);
	}
}

static void libc_functions_have_their_public_names(void)
{
	static const char *const names[] = {"read", "malloc", "free", "fopen",
					    "pthread_mutex_lock"};
	void *libc = dlopen("libc.so.6", RTLD_LAZY);

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		char *address = dlsym(libc, names[i]);
		Dl_info module;

		CU_ASSERT_FATAL(dladdr(address, &module));
		struct binary *binary = binary_open(module.dli_fname, NULL);
		const struct source_function *function =
			binary_function(binary, address + 4 - (char *)module.dli_fbase);

		ASSERT_TEXT(function->name, names[i]);
		CU_ASSERT_EQUAL(function->role, ROLE_SYSTEM);
		CU_ASSERT(!binary_has_lines(binary));
		binary_close(binary);
	}
}

static void the_vdso_has_names(void)
{
	struct binary *binary = binary_open("[vdso]", "");
	bool found = false;

	for (uint64_t address = 0; address < 8192; address += 4)
		found |= strstr(binary_function(binary, address)->name, "clock_gettime") != NULL;
	CU_ASSERT_EQUAL(found, getauxval(AT_SYSINFO_EHDR) != 0);
	binary_close(binary);
}

static void generated_code_is_named_as_its_map_grows(void)
{
	char *path = xasprintf("/tmp/perf-%d.map", getpid());
	struct binary *binary = binary_open(path, "");
	FILE *map = fopen(path, "w");

	ASSERT_TEXT(binary_function(binary, 0x7f0000001ff0)->name, "[generated code]");
	fputs("nonsense\n7f0000001ff0 40 first one\n0x7f0000002010 8 sec", map);
	fflush(map);
	ASSERT_TEXT(binary_function(binary, 0x7f0000002012)->name, "first one");
	fputs("ond\n", map);
	fclose(map);
	ASSERT_TEXT(binary_function(binary, 0x7f0000002012)->name, "second");
	ASSERT_TEXT(binary_function(binary, 0x7f0000002020)->name, "first one");
	ASSERT_TEXT(binary_function(binary, 0x7f0000002030)->name, "[generated code]");
	map = fopen(path, "w");
	fputs("7f0000002030 8 written anew, and longer than the file was before it\n"
	      "7f0000002038 8 last\n",
	      map);
	fclose(map);
	CU_ASSERT(*binary_function(binary, 0x7f0000002030)->name == 'w');
	binary_close(binary);
	unlink(path);
	free(path);
}

static void generated_names_are_readable(void)
{
	static const struct {
		const char *text, *name, *file;
		int line;
		enum function_role role;
	} cases[] = {
		{"JS:*fib /my app/a.js:2:13", "JS::fib", "/my app/a.js", 2, ROLE_PROGRAM},
		{"LazyCompile:~get size file:///a.mjs:7", "JS::get size", "/a.mjs", 7,
		 ROLE_PROGRAM},
		{"Eval:~ node:fs:1:1", "JS::{anonymous}", "node:fs", 1, ROLE_SYSTEM},
		{"JS:", "JS::{anonymous}", "", 0, ROLE_PROGRAM},
		{"py::Pool.run:/a:b.py", "py::Pool.run", "/a:b.py", 0, ROLE_PROGRAM},
		{"long app.Pool.run(int, long)", "app.Pool.run", "", 0, ROLE_PROGRAM},
		{"int java.lang.String.length()", "java.lang.String.length", "", 0, ROLE_SYSTEM},
		{"StubRoutines (1)", "StubRoutines (1)", "", 0, ROLE_SYSTEM},
		{"RegExp:a b.c(d)", "RegExp:a b.c(d)", "", 0, ROLE_PROGRAM},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct generated_name read = generated_name_read(cases[i].text);

		ASSERT_TEXT(read.name, cases[i].name);
		ASSERT_TEXT(read.file ? read.file : "", cases[i].file);
		CU_ASSERT(read.line == cases[i].line && read.role == cases[i].role);
		free(read.identity);
		free(read.name);
		free(read.file);
	}
}

RUN_SUITE("binary", TEST(a_function_is_one_pointer_and_namesakes_are_two),
	  TEST(an_entry_address_gives_the_function_of_the_inlined_frames),
	  TEST(inlined_frames_have_the_lines_of_their_calls),
	  TEST(openmp_bodies_are_named_by_their_directives), TEST(cxx_names_are_readable),
	  TEST(fortran_procedures_have_their_module),
	  TEST(symbols_alone_keep_functions_apart_and_clones_together),
	  TEST(stripped_code_is_named_by_where_its_function_starts), TEST(a_debug_link_is_followed),
	  TEST(libc_functions_have_their_public_names), TEST(the_vdso_has_names),
	  TEST(generated_code_is_named_as_its_map_grows), TEST(generated_names_are_readable))
