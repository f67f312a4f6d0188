/* Tests for libraries, in each way that programs do. Also a plug-in. */
#include <dlfcn.h>
#include <stdio.h>

#define PROBES(X)                                                                                  \
	X(MPI_Barrier)                                                                             \
	X(MPI_Finalize)                                                                            \
	X(PMPI_Send)                                                                               \
	X(GOMP_parallel)                                                                           \
	X(GOMP_barrier) X(omp_set_lock) X(omp_set_lock_) X(__kmpc_fork_call) X(ompt_start_tool)

#define DECLARE(name) extern int name(void) __attribute__((weak));
PROBES(DECLARE)

/* LLVM's runtime has a symbol version of this name. */
const char *VERSION = "1.2";

static __attribute__((constructor)) void probe(void)
{
#define PRINT(name) printf(#name " %d %d\n", name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL);
	PROBES(PRINT)
	puts(VERSION);
}

long plugin_run(void)
{
	return MPI_Barrier ? MPI_Barrier() : 0;
}

int main(void)
{
	printf("%ld\n", plugin_run());
	return 0;
}
