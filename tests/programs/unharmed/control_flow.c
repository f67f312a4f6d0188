/* Ways of leaving a function other than by returning. */
#include "tests/programs/clocked.h"
#include "unharmed.h"

#include <semaphore.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <threads.h>
#include <ucontext.h>

#define ROUNDS 1000

static sigjmp_buf landing;

static REAL_CALL void leap(int depth)
{
	if (depth > 0)
		leap(depth - 1);
	else if (depth == 0)
		siglongjmp(landing, 1);
	NO_TAIL_CALL();
}

static REAL_CALL long jumps(void)
{
	for (volatile int round = 0; round < ROUNDS; round++) {
		if (!sigsetjmp(landing, 0))
			leap(4);
		tally(1);
	}
	culprit(DELAY_S);
	return 0;
}

static void leap_from_handler(int number)
{
	(void)number;
	leap(0);
}

static sem_t never_posted;
static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;

static void *take_and_keep(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

/* The old way to put a time limit on a call. */
static REAL_CALL long jump_out_of_waits(void)
{
	sem_init(&never_posted, 0, 0);
	join_thread(start_thread(take_and_keep, &never_free));
	signal(SIGALRM, leap_from_handler);
	if (!sigsetjmp(landing, 1)) {
		ualarm(10000, 0);
		sem_wait(&never_posted);
	}
	if (!sigsetjmp(landing, 1)) {
		ualarm(10000, 0);
		pthread_mutex_lock(&never_free);
	}
	culprit(DELAY_S);
	return 0;
}

static REAL_CALL void leave_thread(void)
{
	tally(1);
	pthread_exit((void *)7);
}

static void tally_at_thread_exit(void *count)
{
	tally((long)count);
}

static void *exit_early(void *key)
{
	pthread_setspecific(*(pthread_key_t *)key, (void *)10);
	leave_thread();
	return NULL;
}

static long thread_exits(void)
{
	pthread_key_t key;
	long sum = 0;

	pthread_key_create(&key, tally_at_thread_exit);
	for (int i = 0; i < 20; i++)
		sum += (long)join_thread(start_thread(exit_early, &key));
	return sum;
}

static void *outlive_main(void *main_thread)
{
	join_thread((pthread_t)main_thread);
	tally(3);
	wait_for_the_test();
	culprit(DELAY_S);
	tally(4);
	return NULL;
}

static long main_exits_first(void)
{
	start_thread(outlive_main, (void *)pthread_self());
	pthread_exit(NULL);
}

static pthread_mutex_t guard = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
static pthread_once_t never_done = PTHREAD_ONCE_INIT;
static pthread_t never_ending;
static mtx_t c11_guard;
static cnd_t c11_condition;
static long cleanups;

enum cancelled_wait {
	COND_WAIT,
	COND_TIMEDWAIT,
	COND_CLOCKWAIT,
	SEM_WAIT,
	SEM_TIMEDWAIT,
	SEM_CLOCKWAIT,
	JOIN,
	TIMEDJOIN,
	CLOCKJOIN,
	ONCE,
	C11_WAIT,
	SLEEP,
	WAIT_COUNT,
};

static void sleep_for_ever(void)
{
	for (;;)
		pause();
}

static void wait_in(enum cancelled_wait wait)
{
	struct timespec real = after_ms(CLOCK_REALTIME, 50000);
	struct timespec steady = after_ms(CLOCK_MONOTONIC, 50000);

	if (wait == COND_WAIT)
		pthread_cond_wait(&never_signalled, &guard);
	else if (wait == COND_TIMEDWAIT)
		pthread_cond_timedwait(&never_signalled, &guard, &real);
	else if (wait == COND_CLOCKWAIT)
		pthread_cond_clockwait(&never_signalled, &guard, CLOCK_MONOTONIC, &steady);
	else if (wait == SEM_WAIT)
		sem_wait(&never_posted);
	else if (wait == SEM_TIMEDWAIT)
		sem_timedwait(&never_posted, &real);
	else if (wait == SEM_CLOCKWAIT)
		sem_clockwait(&never_posted, CLOCK_MONOTONIC, &steady);
	else if (wait == JOIN)
		pthread_join(never_ending, NULL);
	else if (wait == TIMEDJOIN)
		pthread_timedjoin_np(never_ending, NULL, &real);
	else if (wait == CLOCKJOIN)
		pthread_clockjoin_np(never_ending, NULL, CLOCK_MONOTONIC, &steady);
	else if (wait == ONCE)
		pthread_once(&never_done, sleep_for_ever);
	else if (wait == C11_WAIT)
		cnd_wait(&c11_condition, &c11_guard); /* NOLINT: the caller loops */
	else
		sleep_for_ever();
}

static REAL_CALL void clean_up(void *wait)
{
	CHECK(pthread_mutex_unlock(&guard) == 0);
	mtx_unlock(&c11_guard);
	cleanups++;
	if ((long)wait == COND_WAIT)
		culprit(DELAY_S);
	NO_TAIL_CALL();
}

static void *await_cancellation(void *wait)
{
	pthread_mutex_lock(&guard);
	mtx_lock(&c11_guard);
	pthread_cleanup_push(clean_up, wait);
	for (;;)
		wait_in((long)wait);
	pthread_cleanup_pop(0);
	return NULL;
}

static void *never_end(void *unused)
{
	sleep_for_ever();
	return unused;
}

static long cancellation(void)
{
	sem_init(&never_posted, 0, 0);
	mtx_init(&c11_guard, mtx_plain);
	cnd_init(&c11_condition);
	never_ending = start_thread(never_end, NULL);
	for (long wait = 0; wait < WAIT_COUNT; wait++) {
		pthread_t thread = start_thread(await_cancellation, (void *)wait);

		usleep(5000);
		pthread_cancel(thread);
		CHECK(join_thread(thread) == PTHREAD_CANCELED);
	}
	return cleanups;
}

/* Only the last call is a cancellation point, and it is one although it need not wait. */
static void *lock_while_cancelled(void *progress)
{
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	pthread_barrier_t barrier;
	sem_t posted;

	pthread_cancel(pthread_self());
	tally(1);
	pthread_rwlock_wrlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
	pthread_barrier_init(&barrier, NULL, 1);
	pthread_barrier_wait(&barrier);
	sem_init(&posted, 0, 2);
	sem_trywait(&posted);
	*(long *)progress = 1;
	sem_wait(&posted);
	*(long *)progress = 2;
	return NULL;
}

static long pending_cancellation(void)
{
	long progress = 0;

	CHECK(join_thread(start_thread(lock_while_cancelled, &progress)) == PTHREAD_CANCELED);
	return progress;
}

static volatile sig_atomic_t signals_handled;

static REAL_CALL void in_handler(void)
{
	signals_handled++;
}

static void handle(int number)
{
	(void)number;
	in_handler();
}

static REAL_CALL void interrupted(void)
{
	tally(1);
	NO_TAIL_CALL();
}

/* The signals arrive at any instruction, most often inside the hooks and wrappers. */
static long handlers(void)
{
	long calls = 0;

	signal(SIGALRM, handle);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
	for (; signals_handled < 2000; calls++)
		interrupted();
	signal(SIGALRM, SIG_IGN);
	printf("%d ", signals_handled);
	return calls;
}

#define CHILDREN 100

static REAL_CALL void nest(int depth)
{
	if (depth > 0)
		nest(depth - 1);
	NO_TAIL_CALL();
}

static void work_until(void (*handler)(int))
{
	signals_handled = 0;
	signal(SIGALRM, handler);
	ualarm(500, 0);
	while (!signals_handled)
		interrupted();
}

static REAL_CALL void carry_on(void)
{
	nest(3000);
	if (!sigsetjmp(landing, 0))
		leap(2);
}

static volatile pid_t handler_child;

static void fork_and_return(int number)
{
	handler_child = fork();
	signals_handled = number;
}

/* Each child goes on in the middle of whatever hook or wrapper its parent was in. */
static REAL_CALL long forking_handlers(void)
{
	static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER;

	for (int i = 0; i < CHILDREN; i++) {
		pthread_mutex_lock(&outer);
		work_until(fork_and_return);
		pthread_mutex_unlock(&outer);
		if (handler_child == 0) {
			carry_on();
			_exit(0);
		}
		CHECK(exit_code_of(handler_child) == 0);
	}
	return 0;
}

static void nest_and_return(int number)
{
	nest(300);
	signals_handled = number;
}

/* A shadow stack grows once, so each try needs a new process. */
static REAL_CALL long deep_handlers(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		if (child == 0) {
			work_until(nest_and_return);
			carry_on();
			_exit(0);
		}
		CHECK(exit_code_of(child) == 0);
	}
	return 0;
}

static char *alternate_memory;
#define ALTERNATE_BYTES (64 << 10)

static REAL_CALL void work_on_alternate_stack(int number)
{
	char *here = __builtin_frame_address(0);

	(void)number;
	CHECK(here > alternate_memory && here < alternate_memory + ALTERNATE_BYTES);
	culprit(DELAY_S / 10);
	leap(2);
}

static REAL_CALL long alternate_stack(void)
{
	struct sigaction action = {.sa_handler = work_on_alternate_stack, .sa_flags = SA_ONSTACK};

	alternate_memory = malloc(ALTERNATE_BYTES);
	CHECK(sigaltstack(&(stack_t){alternate_memory, 0, ALTERNATE_BYTES}, NULL) == 0);
	sigaction(SIGUSR1, &action, NULL);
	for (volatile int round = 0; round < 5; round++) {
		if (!sigsetjmp(landing, 1))
			raise(SIGUSR1);
		tally(1);
	}
	return 0;
}

#define COROUTINES 3
#define PAGE_BYTES 4096

static ucontext_t scheduler;
static ucontext_t coroutine_contexts[COROUTINES];

static REAL_CALL void yield(int id)
{
	tally(1);
	swapcontext(&coroutine_contexts[id], &scheduler);
	NO_TAIL_CALL();
}

static void coroutine(int id)
{
	for (;;)
		yield(id);
}

static void make_coroutine(int id, void (*run)(void), size_t stack_bytes)
{
	ucontext_t *context = &coroutine_contexts[id];
	size_t mapped_bytes = stack_bytes + (64 << 10);
	char *memory = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	CHECK(mprotect(memory, mapped_bytes - stack_bytes, PROT_NONE) == 0);
	getcontext(context);
	context->uc_stack = (stack_t){memory + mapped_bytes - stack_bytes, 0, stack_bytes};
	context->uc_link = &scheduler;
	makecontext(context, run, 1, id);
}

static REAL_CALL void schedule(void)
{
	for (int turn = 0; turn < ROUNDS * COROUTINES; turn++)
		swapcontext(&scheduler, &coroutine_contexts[turn % COROUTINES]);
}

static REAL_CALL long coroutines(void)
{
	for (int id = 0; id < COROUTINES; id++)
		make_coroutine(id, (void (*)(void))coroutine, 64 << 10);
	schedule();
	culprit(DELAY_S);
	return 0;
}

/* Leaves less room than a signal's frame takes. */
static void fill_the_stack(void)
{
	volatile char used[PAGE_BYTES - 768];

	used[0] = 0;
	culprit(DELAY_S);
	(void)used[0];
}

static long small_coroutine(void)
{
	culprit(0.001); /* binding a symbol takes much stack */
	make_coroutine(0, fill_the_stack, PAGE_BYTES);
	swapcontext(&scheduler, &coroutine_contexts[0]);
	return 0;
}

static long descend(long depth);

static REAL_CALL long descend_again(long depth)
{
	long reached = descend(depth);

	NO_TAIL_CALL();
	return reached;
}

static REAL_CALL long descend(long depth)
{
	if (depth == 0) {
		tally(1);
		/* The sampler falls behind while it copies such stacks, and must catch up. */
		culprit(4 * DELAY_S);
		return 0;
	}

	long reached = descend_again(depth - 1);

	NO_TAIL_CALL();
	return reached + 1;
}

static void *descend_then_tally(void *depth)
{
	long reached = descend((long)depth);

	tally(1);
	return (void *)reached;
}

static long recurse_in_large_stack(long pairs)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 20);
	CHECK(pthread_create(&thread, &attributes, descend_then_tally, (void *)pairs) == 0);
	return (long)join_thread(thread);
}

static long deep_recursion(void)
{
	return recurse_in_large_stack(50000);
}

static long too_deep_recursion(void)
{
	return recurse_in_large_stack(550000);
}

RUN_SCENARIOS(SCENARIO(jumps), SCENARIO(jump_out_of_waits), SCENARIO(thread_exits),
	      SCENARIO(main_exits_first), SCENARIO(cancellation), SCENARIO(pending_cancellation),
	      SCENARIO(handlers), SCENARIO(forking_handlers), SCENARIO(deep_handlers),
	      SCENARIO(alternate_stack), SCENARIO(coroutines), SCENARIO(small_coroutine),
	      SCENARIO(deep_recursion), SCENARIO(too_deep_recursion))
