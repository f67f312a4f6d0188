#include "dedicated/symbols/mangling.h"

#include "dedicated/symbols/text.h"
#include "lib/common/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares it in conflict with <string.h> */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum outlining symbol_outlining(const char *symbol)
{
	if (strstr(symbol, "._omp_fn.") || strstr(symbol, "..omp_par"))
		return OUTLINED_GCC;
	if (strstr(symbol, ".omp_task_entry."))
		return OUTLINED_CLANG_TASK;
	if (!strstr(symbol, ".omp_outlined") || strstr(symbol, ".omp.reduction"))
		return OUTLINED_NOT;
	return strstr(symbol, "_debug__") ? OUTLINED_CLANG_INNER : OUTLINED_CLANG;
}

static bool is_clone_suffix(const char *suffix)
{
	static const char *const words[] = {
		".cold",  ".part",       ".constprop",   ".isra",
		".clone", ".localalias", ".specialized", "._omp_cpyfn",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		if (!starts_with(suffix, words[i]))
			continue;
		const char *rest = suffix + strlen(words[i]);

		return !*rest || (rest[0] == '.' && rest[1] != '.');
	}
	return false;
}

size_t symbol_original_length(const char *symbol)
{
	/* Rust writes :: as two dots. */
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		if (dot > symbol && dot[-1] != '.' && is_clone_suffix(dot))
			return dot - symbol;
	}
	return strlen(symbol);
}

bool symbol_is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

bool symbol_is_rust(const char *symbol)
{
	char *name = rust_demangle(symbol, DMGL_NO_OPTS);
	bool rust = name;

	free(name);
	return rust;
}

/* Removes versions, and what compilers append to keep their copies and local names apart. */
static void cut_suffixes(char *symbol)
{
	static const char *const marks[] = {
		"@",         "._omp_fn.",  ".omp_outlined", ".omp_task_entry.",
		"..omp_par", ".lto_priv.", ".llvm.",        ".__uniq.",
	};

	symbol[symbol_original_length(symbol)] = '\0';
	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
		char *mark = strstr(symbol, marks[i]);

		if (mark)
			*mark = '\0';
	}
	char *dot = strrchr(symbol, '.');

	if (dot && dot > symbol && isdigit((unsigned char)dot[1]) &&
	    !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
}

/* gfortran writes __module_MOD_procedure. */
static char *fortran_demangle(const char *symbol)
{
	const char *separator = starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;

	if (!separator)
		return NULL;
	return xasprintf("%.*s::%s", (int)(separator - symbol - 2), symbol + 2,
			 separator + strlen("_MOD_"));
}

/* flang writes _Q, then each scope in lower case after a capital that says what it is. */
static char *flang_demangle(const char *symbol)
{
	if (fnmatch("_Q*([MSF]+([[:lower:][:digit:]_]))P+([[:lower:][:digit:]_])", symbol,
		    FNM_EXTMATCH) != 0)
		return NULL;

	char *name = xcalloc(2, strlen(symbol));
	char *end = name;

	for (symbol += strlen("_QP"); *symbol; symbol++) {
		if (isupper((unsigned char)*symbol))
			end = stpcpy(end, "::");
		else
			*end++ = *symbol;
	}
	return name;
}

char *symbol_demangle(const char *symbol)
{
	/* glibc's prefix for calls within itself. */
	char *bare = xstrdup(symbol + (starts_with(symbol, "__GI_") ? strlen("__GI_") : 0));

	cut_suffixes(bare);
	/* Rust goes first: its older names are valid C++ ones that end in a hash. */
	char *name = rust_demangle(bare, DMGL_NO_OPTS);

	if (!name)
		name = cplus_demangle_v3(bare, DMGL_NO_OPTS);
	if (!name)
		name = fortran_demangle(bare);
	if (!name)
		name = flang_demangle(bare);
	if (!name)
		return bare;
	free(bare);
	return name;
}
