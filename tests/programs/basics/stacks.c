/* Work under inlined, library and generated code, and a holder that sleeps. */
#include "basics.h"

#include <dlfcn.h>
#include <sys/mman.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static inline __attribute__((always_inline)) void inlined_work(void)
{
	WORK(150);
}

REAL_CALL void host(void)
{
	inlined_work();
}

static int compare_slowly(const void *left, const void *right)
{
	WORK(150);
	return *(const int *)left - *(const int *)right;
}

REAL_CALL void sort_pair(void)
{
	int pair[] = {2, 1};

	qsort(pair, 2, sizeof(pair[0]), compare_slowly);
	CHECK(pair[0] == 1);
}

REAL_CALL void nap(void)
{
	usleep(150000);
	NO_TAIL_CALL();
}

REAL_CALL void take_table(void)
{
	pthread_mutex_lock(&table_lock);
	NO_TAIL_CALL();
}

static void *use_table(void *unused)
{
	take_table();
	nap();
	pthread_mutex_unlock(&table_lock);
	return unused;
}

/* Too short for a sampler that is not quick about it. */
REAL_CALL void blink(void)
{
	usleep(1);
	NO_TAIL_CALL();
}

REAL_CALL void write_over_stack(void)
{
	volatile char junk[512];

	for (size_t i = 0; i < 40 * sizeof(junk); i++)
		junk[i % sizeof(junk)] = (char)i;
}

static void *blink_often(void *unused)
{
	for (int i = 0; i < 6000; i++) {
		blink();
		write_over_stack();
	}
	return unused;
}

REAL_CALL void use_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	CHECK(plugin);
	((void (*)(void))dlsym(plugin, "plugin_run"))();
	dlclose(plugin);
}

REAL_CALL void run_generated_code(void)
{
#if defined(__x86_64__)
	/* dec %rdi; jnz back; ret */
	static const unsigned char countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
	/* subs x0, x0, #1; b.ne back; ret */
	static const unsigned countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	CHECK(code != MAP_FAILED && map);
	memcpy(code, countdown, sizeof(countdown));
	__builtin___clear_cache(code, code + sizeof(countdown));
	fprintf(map, "%lx %zx generated_countdown\n", (unsigned long)code, sizeof(countdown));
	fclose(map);
	puts(path);
	((void (*)(long))code)(500000000);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "generated") == 0) {
		run_generated_code();
	} else if (argc > 1 && strcmp(argv[1], "blink") == 0) {
		run_together(2, blink_often);
	} else if (argc > 1) {
		use_plugin(argv[1]);
	} else {
		host();
		sort_pair();
		run_together(2, use_table);
	}
	return 0;
}
