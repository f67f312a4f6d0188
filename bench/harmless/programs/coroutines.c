/* Threads that switch between coroutines, which take a lock on small stacks with guard pages. */
#include "bench/support.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	THREADS = 3,
	COROUTINES = 16,
	TURNS = 40,
	STACK_BYTES = 8192
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long turns_taken;
static __thread ucontext_t scheduler, *running;

static void take_turns(void)
{
	for (;;) {
		COMPUTE(40);
		pthread_mutex_lock(&lock);
		COMPUTE(10);
		turns_taken++;
		pthread_mutex_unlock(&lock);
		swapcontext(running, &scheduler);
	}
}

static void create(ucontext_t *coroutine)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *guard = mmap(NULL, page + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (guard == MAP_FAILED || mprotect(guard + page, STACK_BYTES, PROT_READ | PROT_WRITE) != 0)
		err(EXIT_FAILURE, "cannot make a stack");
	getcontext(coroutine);
	coroutine->uc_stack = (stack_t){.ss_sp = guard + page, .ss_size = STACK_BYTES};
	coroutine->uc_link = NULL;
	makecontext(coroutine, take_turns, 0);
}

static void *schedule(void *unused)
{
	ucontext_t coroutines[COROUTINES];

	for (int i = 0; i < COROUTINES; i++)
		create(&coroutines[i]);
	for (int turn = 0; turn < TURNS * COROUTINES; turn++) {
		running = &coroutines[turn % COROUTINES];
		swapcontext(&scheduler, running);
	}
	running = NULL;
	return unused;
}

int main(void)
{
	team_run(THREADS, schedule);
	printf("%ld\n", turns_taken);
	return EXIT_SUCCESS;
}
