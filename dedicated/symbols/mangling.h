/* What compilers encode in the names of symbols. */
#ifndef QPROF_SYMBOLS_MANGLING_H
#define QPROF_SYMBOLS_MANGLING_H

#include <stdbool.h>
#include <stddef.h>

enum outlining {
	OUTLINED_NOT,
	OUTLINED_GCC,         /* solve._omp_fn.3, or flang's ..omp_par.3: a region or a task */
	OUTLINED_CLANG,       /* .omp_outlined. */
	OUTLINED_CLANG_INNER, /* .omp_outlined._debug__, which the former calls under -g */
	OUTLINED_CLANG_TASK,  /* .omp_task_entry. */
};

enum outlining symbol_outlining(const char *symbol);

/* The length of the name without .cold, .part.0 and the like. */
size_t symbol_original_length(const char *symbol);

/* Whether it is a C++ or Rust name, which spells out its scopes. */
bool symbol_is_mangled(const char *symbol);
bool symbol_is_rust(const char *symbol);

/*
 * The name in the source, to be freed. For an OpenMP body it is that of the function around it, and
 * empty if the symbol does not tell.
 */
char *symbol_demangle(const char *symbol);

#endif
