/* With -DLIBRARY, two functions that sleep in one that is not exported. */
#include <sys/syscall.h>
#include <time.h>

#define NO_TAIL_CALL() __asm__ volatile("")

void sleep_briefly(void);
void sleep_long(void);

#ifdef LIBRARY
static __attribute__((noinline)) void sleep_inside(long duration_ns)
{
	struct timespec duration = {0, duration_ns};

	/* By its own instruction, as libc does it. */
#ifdef __x86_64__
	long number = SYS_nanosleep;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(&duration), "S"(0L)
			 : "rcx", "r11", "memory");
#else
	register long number __asm__("x8") = SYS_nanosleep;
	register void *first __asm__("x0") = &duration;
	register long second __asm__("x1") = 0;

	__asm__ volatile("svc 0" : "+r"(first) : "r"(number), "r"(second) : "memory");
#endif
}

void sleep_briefly(void)
{
	sleep_inside(100000000);
	NO_TAIL_CALL();
}

void sleep_long(void)
{
	sleep_inside(200000000);
	NO_TAIL_CALL();
}
#else
int main(void)
{
	sleep_briefly();
	sleep_long();
	return 0;
}
#endif
