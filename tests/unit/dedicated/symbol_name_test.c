#include "dedicated/symbols/mangling.h"
#include "dedicated/symbols/readable_name.h"
#include "dedicated/symbols/role.h"
#include "lib/common/memory.h"
#include "tests/unit/dedicated/symbol_fixtures.h"
#include "tests/unit/suite.h"

static void symbols_read_as_in_the_source(void)
{
	static const char *const examples[][2] = {
		{"walk.constprop.0.isra.0.cold", "walk"},
		{"walk.lto_priv.1", "walk"},
		{"pthread_create@@GLIBC_2.34", "pthread_create"},
		{"_QMheatPrelax..omp_par.2", "heat::relax"},
		{"_QMheatFrelaxPstep", "heat::relax::step"},
		{"_QPrelax", "relax"},
		{"_QQmain", "_QQmain"},
		{"__heat_MOD_relax._omp_fn.0", "heat::relax"},
		{"_ZNK4bank7Account5totalEv.part.0", "bank::Account::total"},
		{"_Z3maxIiET_S0_S0_", "max<int>"},
		{"_Z4nameB5cxx11v", "name"},
		{"_ZN12_GLOBAL__N_14stepEi", "step"},
		{"_ZZ5solveiENKUliE0_clEi", "solve::{lambda#2}"},
		{"_ZZNK1AclEiENKUlvE_clEv", "A::operator()::{lambda#1}"},
		{"_ZNK1AclEi", "A::operator()"},
		{"_ZlsIiEvR1AT_", "operator<< <int>"},
		{"_ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEEixERS3_",
		 "std::map<int, int>::operator[]"},
		{"_ZN3app4cold4part17h5f3c9a17e2b4d0c8E.llvm.123", "app::cold::part"},
#if __GNUC__ != 8 /* whose libiberty is older than these names */
		{"_RNvNtCs1234_3app4bank6settle", "app::bank::settle"},
#endif
		{"_Znonsense", "_Znonsense"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(examples); i++) {
		char *name = symbol_demangle(examples[i][0]);
		char *readable = readable_name(name, 0);

		ASSERT_TEXT(readable, examples[i][1]);
		free(readable);
		free(name);
	}
}

static void a_long_name_loses_its_deepest_arguments(void)
{
	char *name =
		readable_name("solver::Grid<solver::Cell<solver::Temperature, solver::Pressure, "
			      "solver::Velocity>, solver::Boundary>::relax<double>",
			      0);

	ASSERT_TEXT(name, "solver::Grid<solver::Cell<...>, solver::Boundary>::relax<double>");
	free(name);
}

static void only_runtimes_are_system_modules(void)
{
	static const char *const system[] = {
		"/lib/libc.so.6",   "/lib64/libc-2.17.so",  "libstdc++.so.6.0.30",   "[vdso]",
		"libjemalloc.so.2", "ld-linux-x86-64.so.2", "libgomp-a34b3233.so.1",
	};
	static const char *const program[] = {"/usr/bin/pigz", "/usr/lib/libz.so.1",
					      "libcrypto.so.3", "libc-client.so", "libompl.so"};

	for (size_t i = 0; i < ARRAY_LENGTH(system); i++)
		CU_ASSERT_EQUAL(module_role(system[i]), ROLE_SYSTEM);
	for (size_t i = 0; i < ARRAY_LENGTH(program); i++)
		CU_ASSERT_EQUAL(module_role(program[i]), ROLE_PROGRAM);
	CU_ASSERT_EQUAL(module_role("/opt/lib/libqprof.so.0"), ROLE_QPROF);
}

static void library_code_in_the_program_is_system_code(void)
{
	CU_ASSERT_EQUAL(function_role("atoi", "/usr/include/stdlib.h", false), ROLE_SYSTEM);
	CU_ASSERT_EQUAL(function_role("core::ptr::drop_in_place", NULL, true), ROLE_SYSTEM);
	CU_ASSERT_EQUAL(function_role("core::Engine::run", NULL, false), ROLE_PROGRAM);
}

RUN_SUITE("symbol_name", TEST(symbols_read_as_in_the_source),
	  TEST(a_long_name_loses_its_deepest_arguments), TEST(only_runtimes_are_system_modules),
	  TEST(library_code_in_the_program_is_system_code))
