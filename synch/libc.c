#include "synch/libc.h"

#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/real.h"

#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>

/* libc's own function, which no other library sees called. */
#define OWN(name) ((__typeof__(name) *)dynamic_function(libc, #name))

static const struct {
	const char *prefix;
	enum libc_fact fact;
} families[] = {
	{"pthread_mutex_", LIBC_DIRECT_MUTEXES},  {"mtx_", LIBC_DIRECT_MUTEXES},
	{"pthread_rwlock_", LIBC_DIRECT_RWLOCKS}, {"pthread_spin_", LIBC_DIRECT_SPINLOCKS},
	{"sem_", LIBC_DIRECT_SEMAPHORES},         {"pthread_once", LIBC_DIRECT_ONCE},
	{"call_once", LIBC_DIRECT_ONCE},          {"pthread_create", LIBC_DIRECT_THREADS},
	{"pthread_join", LIBC_DIRECT_THREADS},    {"thrd_", LIBC_DIRECT_THREADS},
};

uint32_t libc_facts;

/* Before glibc 2.34, libc proper passes some calls on to libpthread. */
static bool is_another_tools(const struct dynamic_module *libc, const void *function)
{
	return function && !dynamic_contains(libc, (uint64_t)function) &&
	       modules_find((uint64_t)function) != modules_find((uint64_t)gnu_get_libc_version());
}

static uint32_t find_direct_families(const struct dynamic_module *libc)
{
	uint32_t direct = 0;
	uint32_t watched = 0;

	for (size_t i = 0; i < sizeof(families) / sizeof(families[0]); i++) {
		size_t length = strlen(families[i].prefix);

		direct |= families[i].fact;
		for (struct real_function *each = first_real; each < end_of_reals; each++) {
			if (strncmp(each->name, families[i].prefix, length) == 0 &&
			    is_another_tools(libc, real_address(each)))
				watched |= families[i].fact;
		}
	}
	return direct & ~watched;
}

static bool spare_is_clear(const void *lock, size_t offset)
{
	return !*(const spare_word *)((const char *)lock + offset);
}

static bool mutex_kinds_are_known(const struct dynamic_module *libc)
{
	pthread_mutexattr_t attributes;
	pthread_mutex_t mutex;

	OWN(pthread_mutexattr_init)(&attributes);
	OWN(pthread_mutexattr_settype)(&attributes, PTHREAD_MUTEX_RECURSIVE);
	OWN(pthread_mutexattr_setpshared)(&attributes, PTHREAD_PROCESS_SHARED);
	return OWN(pthread_mutex_init)(&mutex, &attributes) == 0 &&
	       mutex_kind(&mutex) == (MUTEX_SHARED | PTHREAD_MUTEX_RECURSIVE);
}

static bool mutexes_are_known(const struct dynamic_module *libc)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	bool was_free = mutex_is_free(&mutex);

	OWN(pthread_mutex_lock)(&mutex);

	bool was_held = mutex_is_taken(&mutex) && !mutex_has_sleepers(&mutex) &&
			mutex_owner(&mutex) && spare_is_clear(&mutex, MUTEX_SPARE_OFFSET);

	OWN(pthread_mutex_unlock)(&mutex);
	return was_free && was_held && mutex_is_free(&mutex) && mutex_kinds_are_known(libc);
}

static bool rwlocks_are_known(const struct dynamic_module *libc)
{
	pthread_rwlock_t read = PTHREAD_RWLOCK_INITIALIZER;
	pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;

	OWN(pthread_rwlock_rdlock)(&read);
	OWN(pthread_rwlock_wrlock)(&written);

	bool known = rwlock_has_readers(&read) && !rwlock_has_writer(&read) &&
		     rwlock_has_writer(&written) && !rwlock_has_readers(&written) &&
		     spare_is_clear(&read, RWLOCK_SPARE_OFFSET) &&
		     spare_is_clear(&written, RWLOCK_SPARE_OFFSET);

	OWN(pthread_rwlock_unlock)(&written);
	OWN(pthread_rwlock_unlock)(&read);
	return known;
}

static bool spinlocks_are_known(const struct dynamic_module *libc)
{
	pthread_spinlock_t lock;

	OWN(pthread_spin_init)(&lock, PTHREAD_PROCESS_PRIVATE);
	return !spinlock_is_taken(&lock) && OWN(pthread_spin_trylock)(&lock) == 0 &&
	       spinlock_is_taken(&lock);
}

static void do_nothing(void)
{
}

static bool once_flags_are_known(const struct dynamic_module *libc)
{
	pthread_once_t control = PTHREAD_ONCE_INIT;

	return !once_is_done(&control) && OWN(pthread_once)(&control, do_nothing) == 0 &&
	       once_is_done(&control);
}

/* Valgrind's thread checkers patch libc itself. */
static bool has_thread_checker(void)
{
	const char *preloaded = getenv("LD_PRELOAD");

	return preloaded &&
	       (strstr(preloaded, "vgpreload_helgrind") || strstr(preloaded, "vgpreload_drd"));
}

COLD uint32_t libc_examine(void)
{
	KEEP_ERRNO;
	const struct module *module = modules_find((uint64_t)glibc_threads_code());

	if (!module)
		return 0;

	const struct dynamic_module *libc = &module->elf;
	uint32_t facts = LIBC_EXAMINED;

	if (!has_thread_checker()) {
		facts |= find_direct_families(libc);
		if (mutexes_are_known(libc) && rwlocks_are_known(libc) &&
		    spinlocks_are_known(libc) && once_flags_are_known(libc))
			facts |= LIBC_KNOWN_LAYOUT;
	}
	STORE(libc_facts, facts);
	return facts;
}
