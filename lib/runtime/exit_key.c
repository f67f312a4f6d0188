/*
 * Nothing else runs after the program's own destructors, in every thread. The key is not among the
 * first, which a program may read before it has created its own, and is given up as the last one.
 */
#include "lib/runtime/exit_key.h"

#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/real.h"

#include <dlfcn.h>
#include <threads.h>

static pthread_key_t exit_key;
static bool is_held;

DECLARE_REAL(pthread_key_create);
DECLARE_REAL(tss_create);

void exit_key_displace_libdl(void)
{
	pthread_key_t passed[GLIBC_LAST_INLINE_KEY - 1];
	size_t count = 0;

	if (__GLIBC_PREREQ(2, 34))
		return;
	while (count < GLIBC_LAST_INLINE_KEY - 1 && !REAL(pthread_key_create)(&passed[count], NULL))
		count++;
	(void)dlsym(RTLD_DEFAULT, "pthread_key_create");
	while (count)
		pthread_key_delete(passed[--count]);
}

void exit_key_create(void (*destructor)(void *))
{
	pthread_key_t passed[GLIBC_LAST_INLINE_KEY];
	size_t count = 0;
	int error;

	while (!(error = REAL(pthread_key_create)(&exit_key, destructor)) &&
	       exit_key < GLIBC_LAST_INLINE_KEY)
		passed[count++] = exit_key;
	while (count)
		pthread_key_delete(passed[--count]);
	STORE(is_held, !error);
}

bool exit_key_is_held(void)
{
	return LOAD(is_held);
}

bool exit_key_arm(void)
{
	if (!LOAD(is_held))
		return false;
	pthread_setspecific(exit_key, &exit_key);
	/* Pairs with give_up_key(): if the key was the program's by then, this sees it. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (LOAD(is_held))
		return true;
	pthread_setspecific(exit_key, NULL);
	return false;
}

static bool give_up_key(void)
{
	/* Sequentially consistent: see exit_key_arm(). */
	return __atomic_exchange_n(&is_held, false, __ATOMIC_SEQ_CST) &&
	       pthread_key_delete(exit_key) == 0;
}

EXPORT int pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
	int error = REAL(pthread_key_create)(key, destructor);

	return error && give_up_key() ? REAL(pthread_key_create)(key, destructor) : error;
}

EXPORT int tss_create(tss_t *key, tss_dtor_t destructor)
{
	int status = REAL(tss_create)(key, destructor);

	return status != thrd_success && give_up_key() ? REAL(tss_create)(key, destructor) : status;
}
