/* Has no OpenMP itself. Loads each MODE PLUG-IN pair, and after each runs all that it has. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	long (*runs[8])(void);
	int count = 0;

	if (dlsym(RTLD_DEFAULT, "GOMP_parallel") || dlsym(RTLD_DEFAULT, "MPI_Barrier") ||
	    dlsym(RTLD_DEFAULT, "__kmpc_fork_call") || dlsym(RTLD_DEFAULT, "omp_set_lock"))
		puts("a probe finds a library that is not there");
	for (int i = 1; i + 1 < argc && count < 8; i += 2) {
		int mode = (strstr(argv[i], "lazy") ? RTLD_LAZY : RTLD_NOW) |
			   (strstr(argv[i], "global") ? RTLD_GLOBAL : RTLD_LOCAL);
		void *plugin = dlopen(argv[i + 1], mode);

		if (!plugin) {
			puts(dlerror());
			return 1;
		}
		runs[count++] = (long (*)(void))dlsym(plugin, "plugin_run");
		for (int j = 0; j < count; j++)
			printf("%ld", runs[j]());
	}
	return 0;
}
