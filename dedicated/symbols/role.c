#include "dedicated/symbols/role.h"

#include "dedicated/symbols/text.h"
#include "lib/common/memory.h"

#include <fnmatch.h>

/* A hyphen follows the name in old glibc (libc-2.17.so) and in wheels (libgomp-a34b3233.so.1). */
static const char *const system_modules[] = {
	"\\[vdso]",
	"linux-vdso.*",
	"ld-linux*",
	"ld-2.*",
	"lib@(c|m|mvec|dl|rt|pthread|util|resolv|anl)@(.so|-2.)*",
	"libnss_*",
	"lib@(gcc_s|stdc++|c++|c++abi|unwind|atomic|gfortran|quadmath)@(.so|-)*",
	"lib@(gomp|omp|omp5|iomp5|tbb)@(.so|-)*",
	"lib@(mpi|mpich|mpifort|mpichfort|mpicxx|mpichcxx|open-pal|open-rte|pmix)@(.so|-)*",
	"libmpi_@(mpifh|usempi*|cxx|abi)@(.so|-)*",
	"mca_@(pml|btl|bml|mtl|coll|osc|io|fcoll|fbtl|fs|sharedfp|op|pmix)_*.so",
	"libstd-+([0-9a-f]).so",
	"lib@(jemalloc|tcmalloc|mimalloc|tbbmalloc)*.so*",
	"lib@(a|l|t|ub|hwa)san.so*",
	"libclang_rt.*",
};

enum function_role module_role(const char *path)
{
	const char *name = file_name_of(path);

	if (starts_with(name, "libqprof"))
		return ROLE_QPROF;
	for (size_t i = 0; i < ARRAY_LENGTH(system_modules); i++) {
		if (fnmatch(system_modules[i], name, FNM_EXTMATCH) == 0)
			return ROLE_SYSTEM;
	}
	return ROLE_PROGRAM;
}

static bool is_system_file(const char *file)
{
	static const char *const roots[] = {"/usr/include/", "/rustc/", "/rust/deps/", NULL};
	/* Compilers that are installed elsewhere, as on a cluster. */
	static const char *const parts[] = {"/include/c++/", "/lib/gcc/", "/lib/clang/",
					    "/sysroot/usr/include/", "/lib/rustlib/"};

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		if (strstr(file, parts[i]))
			return true;
	}
	return starts_with_any(file, roots);
}

enum function_role function_role(const char *name, const char *file, bool is_rust)
{
	static const char *const runtime[] = {
		"std::",     "__gnu_cxx::", "__cxxabiv1::", "__gthread_", "__rust_",
		"__rustc::", "__libc_csu_", "__aarch64_",   NULL};
	/* In C++ these are anybody's namespaces. */
	static const char *const rust_runtime[] = {"std::", "core::", "alloc::", NULL};

	if (starts_with(name, "__cyg_profile_func_") || strcmp(name, "__fentry__") == 0 ||
	    strcmp(name, "_mcount") == 0)
		return ROLE_QPROF;
	if (starts_with_any(name, runtime) || strcmp(name, "_start") == 0)
		return ROLE_SYSTEM;
	if (starts_with(name, "runtime.") && (!file || strstr(file, "runtime/")))
		return ROLE_SYSTEM; /* Go's */
	if (file)
		return is_system_file(file) ? ROLE_SYSTEM : ROLE_PROGRAM;
	if (is_rust && starts_with_any(name + (*name == '<'), rust_runtime))
		return ROLE_SYSTEM;
	return ROLE_PROGRAM;
}
