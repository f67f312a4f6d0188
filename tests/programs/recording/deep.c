/* deep SHAPE DEPTH: two phases and a wait at the foot of one recursion, and a thread made there. */
#include "tests/programs/waits/scenario.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __clang__
#define CALLED static __attribute__((noinline, unused))
#else
#define CALLED static __attribute__((noinline, noclone, unused))
#endif
#define NO_TAIL_CALL() __asm__ volatile("")
#define STACK_BYTES (64 << 20)

typedef void foot_fn(void);

static void (*descend)(int depth, foot_fn *foot);
static int full_depth;

#define STEP(name, next, frame_bytes)                                                              \
	CALLED void name(int depth, foot_fn *foot)                                                 \
	{                                                                                          \
		char locals[frame_bytes];                                                          \
                                                                                                   \
		if (depth)                                                                         \
			next(depth - 1, foot);                                                     \
		else                                                                               \
			foot();                                                                    \
		__asm__ volatile("" : : "r"(locals), "i"(__COUNTER__) : "memory");                 \
	}

CALLED void ping(int depth, foot_fn *foot);
CALLED void irregular(int depth, foot_fn *foot);

STEP(direct, direct, 16)
STEP(large, large, 40000)
STEP(pang, ping, 48)
STEP(pong, pang, 16)
STEP(ping, pong, 32)
STEP(left, irregular, 16)
STEP(right, irregular, 80)

CALLED void irregular(int depth, foot_fn *foot)
{
	(__builtin_parity(depth * 2654435761U) ? left : right)(depth, foot);
	NO_TAIL_CALL();
}

CALLED void work(void)
{
	culprit(DELAY_S);
	NO_TAIL_CALL();
}

CALLED void nap(void)
{
	usleep(60000);
	NO_TAIL_CALL();
}

CALLED void *child(void *unused)
{
	work();
	return unused;
}

CALLED void spawn(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, child, NULL);
	pthread_join(thread, NULL);
}

#define PHASE(name, foot, times)                                                                   \
	CALLED void name(void)                                                                     \
	{                                                                                          \
		for (int i = 0; i < (times); i++)                                                  \
			descend(full_depth, foot);                                                 \
		NO_TAIL_CALL();                                                                    \
	}

PHASE(first_phase, work, 2)
PHASE(second_phase, work, 1)
PHASE(napping_phase, nap, 1)
PHASE(spawning_phase, spawn, 1)

CALLED void *phases(void *unused)
{
	first_phase();
	second_phase();
	napping_phase();
	spawning_phase();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc != 3)
		return 2;
	descend = strcmp(argv[1], "direct") == 0   ? direct
		  : strcmp(argv[1], "mutual") == 0 ? ping
		  : strcmp(argv[1], "large") == 0  ? large
						   : irregular;
	full_depth = (int)strtol(argv[2], NULL, 10);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_create(&thread, &attributes, phases, NULL);
	return pthread_join(thread, NULL);
}
