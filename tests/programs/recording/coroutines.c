/*
 * coroutines SWITCH SCHEDULE STACKS: two coroutines, each with its own functions.
 * SWITCH is context or jump; SCHEDULE central, direct or threads; STACKS heap or local.
 */
#undef _FORTIFY_SOURCE

#include "tests/programs/waits/scenario.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <ucontext.h>

#define CALLED static __attribute__((noinline))
#define ROUNDS 200
#define STACK_BYTES (64 << 10)
#define SPIN(count)                                                                                \
	for (int spin = 0; spin < (count); spin++)                                                 \
	__asm__ volatile("")

enum {
	RED,
	BLUE,
	SCHEDULER
};

static struct coroutine {
	ucontext_t context;
	void *jump[5];
	bool has_left;
} coroutines[3];

static bool jumps;
static bool is_direct;

/* The compiler's own jump is a switch that no library sees. */
static __attribute__((noinline, no_instrument_function)) void jump_to(struct coroutine *to)
{
	if (to->has_left)
		__builtin_longjmp(to->jump, 1);
	setcontext(&to->context);
}

CALLED void transfer(int from, int to)
{
	coroutines[from].has_left = true;
	if (!jumps)
		swapcontext(&coroutines[from].context, &coroutines[to].context);
	else if (!__builtin_setjmp(coroutines[from].jump))
		jump_to(&coroutines[to]);
}

static inline __attribute__((always_inline)) void yield(int self)
{
	transfer(self, is_direct ? !self : SCHEDULER);
}

CALLED void shared_helper(void)
{
	SPIN(10);
}

#define COROUTINE(name, self)                                                                      \
	CALLED void name##_leaf(void)                                                              \
	{                                                                                          \
		SPIN(300000 + (self));                                                             \
	}                                                                                          \
	CALLED void name##_step(void)                                                              \
	{                                                                                          \
		name##_leaf();                                                                     \
		yield(self);                                                                       \
		SPIN(300000);                                                                      \
		shared_helper();                                                                   \
		name##_leaf();                                                                     \
		SPIN(1); /* or that would be a tail call */                                        \
	}                                                                                          \
	CALLED void name##_main(void)                                                              \
	{                                                                                          \
		for (int i = 0; i < ROUNDS; i++) {                                                 \
			name##_step();                                                             \
			yield(self);                                                               \
			shared_helper();                                                           \
		}                                                                                  \
		transfer(self, (self) == RED && is_direct ? BLUE : SCHEDULER);                     \
	}

COROUTINE(red, RED)
COROUTINE(blue, BLUE)

CALLED void *resume_both(void *unused)
{
	for (int which = RED; which <= BLUE; which++) {
		transfer(SCHEDULER, which);
		shared_helper();
	}
	return unused;
}

CALLED void prepare(int which, void (*start)(void), char *stack)
{
	ucontext_t *context = &coroutines[which].context;

	getcontext(context);
	context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
	makecontext(context, start, 0);
}

CALLED void schedule(bool has_threads)
{
	pthread_t thread;

	if (is_direct)
		transfer(SCHEDULER, RED);
	for (int i = 0; !is_direct && i <= 2 * ROUNDS; i++) {
		if (!has_threads || i % 3 == 0)
			resume_both(NULL);
		else if (pthread_create(&thread, NULL, resume_both, NULL) == 0)
			pthread_join(thread, NULL);
	}
	shared_helper();
}

int main(int argc, char **argv)
{
	char local[2 * STACK_BYTES];

	if (argc != 4)
		return 2;

	char *heap = malloc(sizeof(local));
	char *stacks = strcmp(argv[3], "local") == 0 ? local : heap;

	jumps = strcmp(argv[1], "jump") == 0;
	is_direct = strcmp(argv[2], "direct") == 0;
	prepare(RED, red_main, stacks + STACK_BYTES);
	prepare(BLUE, blue_main, stacks);
	schedule(strcmp(argv[2], "threads") == 0);
	free(heap);
	return 0;
}
