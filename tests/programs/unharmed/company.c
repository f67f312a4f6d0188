/* Runs beside allocators, plug-ins, sanitizers, debuggers and limits. */
#include "unharmed.h"

#include <dlfcn.h>
#include <sys/mman.h>

#define THREADS 4

static void *churn_memory(void *unused)
{
	void *blocks[64] = {0};

	for (size_t i = 0; i < 20000; i++) {
		free(blocks[i % LENGTH(blocks)]);
		blocks[i % LENGTH(blocks)] = malloc(i % 500 ? i % 3000 + 1 : 100000);
		CHECK(blocks[i % LENGTH(blocks)]);
	}
	for (size_t i = 0; i < LENGTH(blocks); i++)
		free(blocks[i]);
	tally(100);
	return unused;
}

static long work(void)
{
	pthread_t threads[THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], &attributes, churn_memory, NULL) == 0);
	culprit(DELAY_S);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	return 0;
}

static long work_and_fork(void)
{
	pthread_t busy = start_thread(churn_memory, NULL);
	pid_t child = fork();

	if (child == 0)
		exit((int)work());
	join_thread(busy);
	return exit_code_of(child);
}

static int finished_count;

static void *work_briefly(void *unused)
{
	culprit(DELAY_S / 4);
	__atomic_fetch_add(&finished_count, 1, __ATOMIC_RELAXED);
	return unused;
}

/* Each thread gets what qprof kept for the last one, and nothing that a sanitizer sees orders them.
 */
static long strangers(void)
{
	for (int i = 0; i < THREADS; i++) {
		CHECK(pthread_detach(start_thread(work_briefly, NULL)) == 0);
		do
			usleep(10000);
		while (__atomic_load_n(&finished_count, __ATOMIC_RELAXED) <= i);
		usleep(10000);
	}
	return 0;
}

static long locked_in_memory(void)
{
	if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
		return errno;
	return work();
}

static void use_plugin(const char *variable, int count)
{
	void *plugin = dlopen(getenv(variable), RTLD_NOW);

	CHECK(plugin);
	((void (*)(int))dlsym(plugin, "plugin_run"))(count);
	CHECK(dlclose(plugin) == 0);
	CHECK(!dlopen(getenv(variable), RTLD_NOW | RTLD_NOLOAD));
}

static long count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	long lines = 0;

	for (int letter; (letter = getc(maps)) != EOF;)
		lines += letter == '\n';
	fclose(maps);
	return lines;
}

static long plugins(void)
{
	long mappings = count_mappings();

	for (int round = 0; round < 300; round++) {
		use_plugin("FIRST", 2);
		use_plugin("SECOND", 5);
	}
	return count_mappings() < mappings + 50;
}

/* The library is found only through this program's own run path. */
static long plugin_by_name(void)
{
	use_plugin("FIRST", 1);
	CHECK(!dlopen("libnowhere.so", RTLD_NOW));
	join_thread(start_thread(churn_memory, NULL));
	return strstr(dlerror(), "libnowhere.so") != NULL;
}

#ifdef LOCK_BEFORE_CONSTRUCTORS
static void lock_first_of_all(void)
{
	static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&first_lock);
	pthread_mutex_unlock(&first_lock);
}

__attribute__((section(".preinit_array"),
	       used)) static void (*const preinit)(void) = lock_first_of_all;
#endif

static long idle(void)
{
	return 0;
}

RUN_SCENARIOS(SCENARIO(work), SCENARIO(work_and_fork), SCENARIO(strangers),
	      SCENARIO(locked_in_memory), SCENARIO(plugins), SCENARIO(plugin_by_name),
	      SCENARIO(idle))
