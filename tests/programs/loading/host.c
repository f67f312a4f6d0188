/* Loads the plug-ins that the environment names. */
#include "tests/programs/unharmed/unharmed.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

#define ROUNDS 2000

typedef void plugin_function(int count);

static void *load(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	CHECK(plugin);
	return plugin;
}

/* Returns where the function was. */
static REAL_CALL void *use(const char *variable, const char *name, int count)
{
	void *plugin = load(getenv(variable));
	void *function = dlsym(plugin, name);

	((plugin_function *)function)(count);
	CHECK(dlclose(plugin) == 0);
	return function;
}

/* Returns whether the two ever shared a place. */
static long take_turns(void)
{
	bool shared = false;

	for (int round = 0; round < ROUNDS; round++) {
		shared |= use("FIRST", "plugin_count", 2) == use("SECOND", "plugin_count", 5);
		tally(1);
	}
	return shared;
}

static REAL_CALL void use_first(void)
{
	use("FIRST", "plugin_spin", 1);
	NO_TAIL_CALL();
}

static REAL_CALL void use_second(void)
{
	use("SECOND", "plugin_spin", 1);
	NO_TAIL_CALL();
}

static long spin_in_turn(void)
{
	for (int round = 0; round < 2; round++) {
		use_first();
		use_second();
	}
	return 0;
}

static long fork_between_turns(void)
{
	use("FIRST", "plugin_count", 1);

	void *second = load(getenv("SECOND"));
	pid_t child = fork();

	((plugin_function *)dlsym(second, "plugin_count"))(10);
	dlclose(second);
	use("FIRST", "plugin_count", 100);
	if (child == 0)
		exit(0);
	return exit_code_of(child);
}

static long generated_code_in_its_place(void)
{
#if defined(__x86_64__)
	/* dec %rdi; jnz back; ret */
	static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
	/* subs x0, x0, 1; b.ne back; ret */
	static const unsigned count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
	char *code = use("FIRST", "plugin_count", 1);
	size_t page_bytes = getpagesize();
	char *page = code - (size_t)code % page_bytes;

	CHECK(mmap(page, 2 * page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
		   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page);
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	((void (*)(long))code)(600000000);
	return 0;
}

static int threads_in_loader;
static bool may_leave_loader;

void stay_in_loader(void)
{
	__atomic_fetch_add(&threads_in_loader, 1, __ATOMIC_SEQ_CST);
	while (!__atomic_load_n(&may_leave_loader, __ATOMIC_SEQ_CST))
		usleep(1000);
}

static int stay_in_list(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info;
	(void)size;
	(void)unused;
	stay_in_loader();
	return 1;
}

static void *hold_list_lock(void *unused)
{
	dl_iterate_phdr(stay_in_list, NULL);
	return unused;
}

static pthread_t enter_loader(void *(*run)(void *), void *argument, int count)
{
	pthread_t thread = start_thread(run, argument);

	while (__atomic_load_n(&threads_in_loader, __ATOMIC_SEQ_CST) < count)
		usleep(1000);
	return thread;
}

/* First calls of many kinds, while other threads hold both of the loader's locks. */
static long while_the_loader_is_locked(void)
{
	plugin_function *count = dlsym(load(getenv("FIRST")), "plugin_count");
	long (*run_region)(void) = dlsym(load(getenv("OPENMP")), "plugin_run");

	CHECK(!dlopen("libnowhere.so", RTLD_NOW));

	pthread_t loader = enter_loader((void *(*)(void *))load, getenv("STALL"), 1);
	pthread_t lister = enter_loader(hold_list_lock, NULL, 2);
	void *volatile page = valloc(1);

	alarm(20);
	free(page);
	count(3);
	CHECK(run_region() == 2);
	if (fork() == 0) {
		count(4);
		_exit(0);
	}
	wait(NULL);
	__atomic_store_n(&may_leave_loader, true, __ATOMIC_SEQ_CST);
	join_thread(loader);
	join_thread(lister);

	const char *message = dlerror();

	return message && strstr(message, "libnowhere.so");
}

/* Closing a library that stays loaded does not need the list. */
static long close_while_the_list_is_locked(void)
{
	pthread_t lister = enter_loader(hold_list_lock, NULL, 1);

	alarm(20);
	CHECK(dlclose(load(NULL)) == 0);
	__atomic_store_n(&may_leave_loader, true, __ATOMIC_SEQ_CST);
	join_thread(lister);
	return 0;
}

static void *count_in_own_plugin(void *variable)
{
	for (int round = 0; round < ROUNDS / 4; round++)
		use(variable, "plugin_count", 3);
	return NULL;
}

static long load_on_two_threads(void)
{
	pthread_t other = start_thread(count_in_own_plugin, "FIRST");

	count_in_own_plugin("SECOND");
	join_thread(other);
	return 0;
}

RUN_SCENARIOS(SCENARIO(take_turns), SCENARIO(spin_in_turn), SCENARIO(fork_between_turns),
	      SCENARIO(generated_code_in_its_place), SCENARIO(while_the_loader_is_locked),
	      SCENARIO(close_while_the_list_is_locked), SCENARIO(load_on_two_threads))
